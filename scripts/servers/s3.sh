# SeaweedFS, from conda-forge: a master, a volume server, a filer and the S3
# gateway, all in one process. Release 4.16 still let racing conditional writes
# all succeed. The key weir may write the bucket weir, and weir-reader only read it.

seaweedfs_version=4.18

download_seaweedfs() {
	command -v micromamba >/dev/null || die "micromamba is not on the PATH; install it, or set WEIR_TEST_S3"
	micromamba create --quiet --yes --prefix "$1/env" --override-channels --channel conda-forge seaweedfs=$seaweedfs_version
	mv "$1/env/bin/weed" "$1"
	rm -r "$1/env"
}

# announce_s3 PID FILER_PORT S3_PORT makes the bucket, and says when it takes writes.
# It makes two, because this release holds up all but the first until the master is
# 15 seconds old. The other servers start meanwhile.
announce_s3() {
	local curl=(curl --silent --fail --noproxy '*' --max-time 1 --output /dev/null)
	local login=(--aws-sigv4 aws:amz:us-east-1:s3 --user "weir:$password" --header x-amz-content-sha256:UNSIGNED-PAYLOAD)
	local write=("${curl[@]}" "${login[@]}" -X PUT --data ready "http://127.0.0.1:$3/weir/ready")
	until
		"${curl[@]}" -X POST "http://127.0.0.1:$2/buckets/weir/"
		"${write[@]}" && "${write[@]}"
	do
		kill -0 "$1" 2>/dev/null || return
		sleep 0.2
	done
	echo "S3 is ready"
}

# run_s3 FILER_PORT S3_PORT COMMAND… becomes the server, so that launch has its process id.
run_s3() {
	local server=$BASHPID
	announce_s3 "$server" "$1" "$2" &
	exec "${@:3}"
}

start_s3() {
	local port s3_grpc master master_grpc volume volume_grpc filer filer_grpc
	need curl curl
	cached seaweedfs-$seaweedfs_version download_seaweedfs
	free_ports port s3_grpc master master_grpc volume volume_grpc filer filer_grpc
	cat >users.json <<-END
		{"identities": [
		  {"name": "weir", "credentials": [{"accessKey": "weir", "secretKey": "$password"}], "actions": ["Read", "List", "Write"]},
		  {"name": "reader", "credentials": [{"accessKey": "weir-reader", "secretKey": "$password"}], "actions": ["Read", "List"]}
		]}
	END
	# A bucket would otherwise take seven of the server's eight volumes.
	printf '[master.volume_growth]\ncopy_1 = 1\n' >master.toml
	local settings=(
		-dir="$PWD" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
		-master.port="$master" -master.port.grpc="$master_grpc"
		-volume.port="$volume" -volume.port.grpc="$volume_grpc"
		-filer.port="$filer" -filer.port.grpc="$filer_grpc" -filer.localSocket="$PWD/filer.sock"
		-s3 -s3.port="$port" -s3.port.grpc="$s3_grpc" -s3.localSocket="$PWD/s3.sock"
		-s3.port.iceberg=0 -s3.config="$PWD/users.json"
		# With no peers to wait for, the master elects itself at once.
		-master.peers=none
	)
	launch "S3 is ready" run_s3 "$filer" "$port" "$cache/seaweedfs-$seaweedfs_version/weed" server "${settings[@]}"
	strays+=(/tmp/seaweedfs-{master-grpc-$master_grpc,volume-grpc-$volume_grpc,filer-grpc-$filer_grpc,s3-grpc-$s3_grpc}.sock)
	export WEIR_TEST_S3=http://weir:$password@127.0.0.1:$port/weir
}

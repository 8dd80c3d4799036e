# PostgreSQL, from Debian's packages.

# install_postgres sets postgres_bin to the folder of PostgreSQL's programs.
install_postgres() {
	if ! postgres_bin=$(find_postgres); then
		need pg_createcluster postgresql-common
		# Without this setting, the package would make a system cluster and start it.
		local setting=/etc/postgresql-common/createcluster.d/weir-test.conf as_root=(env)
		[[ $EUID == 0 ]] || as_root=(sudo)
		"${as_root[@]}" sh -c "mkdir -p ${setting%/*} && echo 'create_main_cluster = false' >$setting"
		need initdb postgresql
		"${as_root[@]}" rm $setting
		postgres_bin=$(find_postgres)
	fi
}

find_postgres() {
	local initdb
	initdb=$(command -v initdb || compgen -G "/usr/lib/postgresql/*/bin/initdb" | sort -V | tail -n 1) && dirname "$initdb"
}

start_postgres() {
	local port postgres_bin unprivileged=(env)
	install_postgres
	free_ports port
	echo "$password" >password
	if [[ $EUID == 0 ]]; then # PostgreSQL refuses to run as root.
		unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
		chown -R nobody .
		chmod o+x "$data"
	fi
	"${unprivileged[@]}" "$postgres_bin/initdb" --pgdata=data --username=weir --pwfile=password \
		--auth=scram-sha-256 --encoding=UTF8 --no-locale --no-sync >log 2>&1 ||
		die "cannot make PostgreSQL's data folder: $(cat log)"
	# KILL would leave its children and its shared memory behind.
	stop_signal=QUIT launch "ready to accept connections" "${unprivileged[@]}" "$postgres_bin/postgres" \
		-D data -h 127.0.0.1 -p "$port" -k "" -c fsync=off
	export WEIR_TEST_POSTGRES=postgres://weir:$password@127.0.0.1:$port/postgres
}

# Apache HBase, from Maven's artifacts: ZooKeeper, a master, a region server and
# the REST gateway, all in the JVM of hbase.java.

hbase_version=2.6.1

download_hbase() {
	need mvn maven
	mvn --batch-mode --quiet --file "$scripts/servers/hbase.pom.xml" \
		-Dhbase.version=$hbase_version -DoutputDirectory="$1" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
}

start_hbase() {
	local port master_port region_port
	need javac default-jdk-headless
	cached hbase-$hbase_version download_hbase
	free_ports port master_port region_port
	local java=(
		java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$cache/hbase-$hbase_version/*"
		--add-opens=java.base/{java.lang,java.lang.reflect,java.nio,jdk.internal.misc,sun.nio.ch}=ALL-UNNAMED
	)
	local settings=(
		hbase.tmp.dir="$PWD/data"
		hbase.{zookeeper.quorum,rest.host,master.hostname,unsafe.regionserver.hostname}=127.0.0.1
		hbase.{master,regionserver}.ipc.address=127.0.0.1
		hbase.{master,regionserver,rest}.info.port=-1
		hbase.rest.port="$port" hbase.master.port="$master_port" hbase.regionserver.port="$region_port"
		# A local folder in place of HDFS.
		hbase.unsafe.stream.capability.enforce=false hbase.wal.provider=filesystem
		# There is no second region server to wait for.
		hbase.master.wait.on.regionservers.maxtostart=1
	)
	launch "HBase is ready" "${java[@]}" "$scripts/servers/hbase.java" "${settings[@]}"
	export WEIR_TEST_HBASE=hbase://127.0.0.1:$port
}

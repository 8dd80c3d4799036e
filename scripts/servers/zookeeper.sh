# ZooKeeper, from Debian's library package, which holds the server but no
# system service.

start_zookeeper() {
	local port jars=/usr/share/java
	need java default-jre-headless
	[[ -f $jars/zookeeper.jar ]] || need $jars/zookeeper.jar libzookeeper-java
	free_ports port
	cat >zoo.cfg <<-END
		dataDir=$PWD/data
		clientPortAddress=127.0.0.1
		clientPort=$port
		maxClientCnxns=0
		admin.enableServer=false
		forceSync=no
	END
	launch "Using checkIntervalMs" java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
		-cp $jars/zookeeper.jar:$jars/slf4j-simple.jar org.apache.zookeeper.server.ZooKeeperServerMain zoo.cfg
	export WEIR_TEST_ZOOKEEPER=zk://127.0.0.1:$port
}

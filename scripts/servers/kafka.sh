# Apache Kafka, from Maven's artifacts: one node that is broker and controller.
# KAFKA_SETTINGS may hold lines of server.properties that override those below.

kafka_version=4.4.0

download_kafka() {
	need mvn maven
	mvn --batch-mode --quiet --file "$scripts/servers/kafka.pom.xml" \
		-Dkafka.version=$kafka_version -DoutputDirectory="$1" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
}

# install_kafka sets kafka_java to a command that runs one of Kafka's classes.
install_kafka() {
	need java default-jre-headless
	cached kafka-$kafka_version download_kafka
	kafka_java=(java -Xmx1g -XX:+UseSerialGC -cp "$cache/kafka-$kafka_version/*")
}

start_kafka() {
	local port controller_port
	install_kafka
	need kcat kcat # Tests read what it writes.
	free_ports port controller_port
	# Topic auto-creation stays on, as Kafka ships it, so that tests can show
	# that Weir never triggers it.
	cat >server.properties <<-END
		process.roles=broker,controller
		node.id=1
		log.dirs=$PWD/data
		listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
		controller.listener.names=CONTROLLER
		controller.quorum.voters=1@127.0.0.1:$controller_port
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=1
		transaction.state.log.replication.factor=1
		transaction.state.log.min.isr=1
		transaction.state.log.num.partitions=1
		group.min.session.timeout.ms=1000
		group.initial.rebalance.delay.ms=0
		log.cleaner.backoff.ms=500
		log.cleaner.dedupe.buffer.size=16777216
		${KAFKA_SETTINGS:-}
	END
	"${kafka_java[@]}" kafka.tools.StorageTool format --config server.properties \
		--cluster-id d2Vpci10ZXN0LWthZmthIQ >log 2>&1 || die "cannot format Kafka's storage: $(cat log)"
	launch "Kafka Server started" "${kafka_java[@]}" kafka.Kafka server.properties
	export WEIR_TEST_KAFKA=127.0.0.1:$port
}

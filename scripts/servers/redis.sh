# Redis, from Debian's packages, with no persistence.

start_redis() {
	local port
	need redis-server redis-server
	free_ports port
	launch "Ready to accept connections" redis-server --bind 127.0.0.1 --port "$port" --save ""
	export WEIR_TEST_REDIS=redis://127.0.0.1:$port
}

# logrotate, from Debian's packages. A test runs it, so it only has to be there.

start_logrotate() {
	local PATH=$PATH:/usr/sbin
	need logrotate logrotate
	WEIR_TEST_LOGROTATE=$(command -v logrotate)
	export WEIR_TEST_LOGROTATE
}

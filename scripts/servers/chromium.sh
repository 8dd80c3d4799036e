# Chromium, from Debian's packages. A test starts it, so it only has to be there.

start_chromium() {
	need chromium chromium
	WEIR_TEST_CHROMIUM=$(command -v chromium)
	export WEIR_TEST_CHROMIUM
}

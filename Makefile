# RACE=1 adds the race detector to test, test-real and chaos. The linters then build
# with it too, so that nothing is compiled twice.

export GOTOOLCHAIN := $(shell scripts/go-toolchain)

DETECTOR := $(if $(filter 1,$(RACE)),-race)

# Many tests wait for a server, so more packages run at once than there are cores.
TEST := go test $(DETECTOR) -p $(shell expr $$(getconf _NPROCESSORS_ONLN) + 2)

# Lists the packages whose tests use a server or a browser.
SERVED := go list -tags real -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/testserver|chromedp/ {print $$1}'

# With what they import, these are the library's packages that differ by platform.
PORTED := ./stream ./text ./source/file

.PHONY: test test-real chaos chaos-short soak stress lint bench bench-peers bench-large run

# Everything that runs on embedded servers. Needs only Go.
# The simulation is ten times as slow under the race detector, which gets a sample.
test:
	$(TEST) -short ./...
	go test ./internal/testing/simulation

# The same suites and more, on real servers: see scripts/with-servers.
test-real:
	scripts/with-servers $(TEST) -count=1 -tags real $$($(SERVED))

# Worker processes and real servers: an owner and a standby through 500 kills, then
# a cluster through 100 faults. See internal/testing/chaos. SEED repeats a run, RUN=Cluster
# or RUN=Owner picks one, and the workers' logs go to bin/_artifacts.
KILLS := 500
FAULTS := 100
RUN := .
SEED := 0
chaos:
	mkdir -p bin
	SERVERS=mysql scripts/with-servers $(TEST) -count=1 -tags real,chaos -timeout 1h -v \
		-artifacts -outputdir "$(CURDIR)/bin" -run '$(RUN)' ./internal/testing/chaos -kills $(KILLS) -faults $(FAULTS) -seed $(SEED)

chaos-short: KILLS := 15
chaos-short: FAULTS := 0
chaos-short: chaos

# Every fuzz target in turn, for FUZZTIME each. An input that fails is saved in its
# package's testdata/fuzz. Minimizing is capped, or it would take most of that time.
FUZZTIME := 30s
.PHONY: fuzz
fuzz:
	@set -e; for dir in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n1 dirname | sort -u); do \
		listed=$$(go test -list '^Fuzz' $$dir); \
		for target in $$(echo "$$listed" | grep '^Fuzz'); do \
			echo "$$dir $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$dir; \
		done; \
	done

# Two jobs on real servers, whose use of everything must stay flat: see docs/limits.md.
SOAK := 20m
soak:
	SERVERS="kafka redis" scripts/with-servers go test -count=1 -tags real,chaos -timeout 0 -v ./internal/testing/stress -run Soak -soak $(SOAK)

# Jobs at ten times the usual size, and at the end of their memory.
stress:
	SERVERS="kafka redis" scripts/with-servers go test -count=1 -tags real,chaos -timeout 1h -v ./internal/testing/stress -skip Soak

lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet $(DETECTOR) ./...
	go vet $(DETECTOR) -tags real,chaos ./...
	GOFLAGS=$(DETECTOR) scripts/golangci-lint run --build-tags real,chaos
	go mod tidy -diff
	GOOS=linux GOARCH=arm64 go build $(PORTED)
	GOOS=windows GOARCH=amd64 go build $(PORTED)

bench:
	go test -run '^$$' -bench . ./...

# Weir against Spark, Flink, Kafka Streams and a Go loop, in half an hour or more: see
# bench/suite. ARGS holds its flags, as in ARGS='-workloads zipf -runs 5'.
bench-peers:
	SERVERS="kafka redis" scripts/with-servers go run ./bench/suite $(ARGS)

# The same for state larger than memory, against Flink and Kafka Streams on RocksDB. It
# takes an hour or more, and tens of gigabytes of the temporary folder while it runs.
bench-large:
	SERVERS=kafka scripts/with-servers go run ./bench/suite -large $(ARGS)

# The hot-search board on a built-in feed. Needs only Go.
run:
	go run ./examples/demo

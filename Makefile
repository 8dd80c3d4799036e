# RACE=1 adds the race detector to test, test-real and chaos.

export GOTOOLCHAIN := $(shell scripts/go-toolchain)

TEST := go test $(if $(filter 1,$(RACE)),-race)

.PHONY: test test-real chaos chaos-short lint bench bench-peers run

# Everything that runs on embedded servers. Needs only Go.
test:
	$(TEST) ./...

# The same suites and more, on real servers: see scripts/with-servers.
test-real:
	scripts/with-servers $(TEST) -count=1 -tags real $$(go list ./... | grep -v /internal/simulation) # which uses no server

# Worker processes and real servers through 500 kills and other faults: see
# internal/chaos. SEED repeats a run, and the workers' logs go to bin/_artifacts.
KILLS := 500
SEED := 0
chaos:
	mkdir -p bin
	SERVERS=mysql scripts/with-servers $(TEST) -count=1 -tags real,chaos -timeout 1h -v \
		-artifacts -outputdir "$(CURDIR)/bin" ./internal/chaos -kills $(KILLS) -seed $(SEED)

chaos-short: KILLS := 15
chaos-short: chaos

lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet ./...
	go vet -tags real,chaos ./...
	scripts/golangci-lint run --build-tags real,chaos
	go mod tidy -diff
	GOOS=linux GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

bench:
	go test -run '^$$' -bench . ./...

# Weir against Spark, Flink, Kafka Streams and a Go loop, in about 20 minutes: see
# bench/suite. ARGS holds its flags, as in ARGS='-workloads zipf -runs 5'.
bench-peers:
	SERVERS="kafka redis" scripts/with-servers go run ./bench/suite $(ARGS)

# The hot-search board on a built-in feed. Needs only Go.
run:
	go run ./examples/demo

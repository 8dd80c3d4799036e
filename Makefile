# RACE=1 adds the race detector to test and test-real.

export GOTOOLCHAIN := $(shell scripts/go-toolchain)

TEST := go test $(if $(filter 1,$(RACE)),-race)

.PHONY: test test-real lint bench run

# Everything that runs on embedded servers. Needs only Go.
test:
	$(TEST) ./...

# The same suites and more, on real servers: see scripts/with-servers.
test-real:
	scripts/with-servers $(TEST) -count=1 -tags real ./...

lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet ./...
	go vet -tags real ./...
	scripts/golangci-lint run
	go mod tidy -diff
	GOOS=linux GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

bench:
	go test -run '^$$' -bench . ./...
	go run ./bench/wordcount

# The hot-search board on a built-in feed. Needs only Go.
run:
	go run ./examples/demo

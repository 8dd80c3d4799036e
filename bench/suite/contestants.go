package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A contestant is a way to run a program of package contest's protocol.
type contestant struct {
	name string
	// program is a Go command under bench, or a Maven module under bench/peers if
	// class is set.
	program, class string
	// variant is added to the workload's kind, and keys to its keys.
	variant string
	keys    []string
	// cores and heapMiB replace the usual, unless they are zero.
	cores, heapMiB int
	// env is added to the environment, as NAME=value.
	env []string
	// evict keeps the contestant's files out of the page cache.
	evict bool
}

var (
	weir          = contestant{name: "weir", program: "contestant"}
	weirFields    = contestant{name: "weir-fields", program: "contestant", keys: []string{"split=fields"}}
	weirOneCore   = contestant{name: "weir-one-core", program: "contestant", cores: 1}
	weirCluster   = contestant{name: "weir-cluster", program: "contestant", variant: "-across", keys: []string{"processes=2"}}
	weirUnsharded = contestant{name: "weir", program: "contestant", variant: "-across"}
	floor         = contestant{name: "floor", program: "contestant", variant: "-floor"}
	goLoop        = contestant{name: "go-loop", program: "goloop"}
	tunedGoLoop   = contestant{name: "go-loop-tuned", program: "goloop", keys: []string{"tuned=true"}}
	dstream       = contestant{name: "spark-dstream", program: "spark", class: "weir.bench.DStream"}
	dstreamOps    = contestant{name: "spark-dstream-operators", program: "spark", class: "weir.bench.DStream", keys: []string{"operators=true"}}
	structured    = contestant{name: "spark-structured", program: "spark", class: "weir.bench.Structured"}
	flink         = contestant{name: "flink", program: "flink", class: "weir.bench.Flink"}
	kafkaStreams  = contestant{name: "kafka-streams", program: "kafka-streams", class: "weir.bench.Streams"}
)

// with returns a contestant that also has some keys.
func (c contestant) with(keys ...string) contestant {
	c.keys = slices.Concat(c.keys, keys)
	return c
}

func (c contestant) named(name string) contestant {
	c.name = name
	return c
}

func (c contestant) onJVM() bool { return c.class != "" }

// launcher builds a contestant if need be, and returns the command that starts it.
func (s *suite) launcher(ctx context.Context, c contestant) ([]string, error) {
	if !c.onJVM() {
		bin := filepath.Join(s.out, "bin") + string(filepath.Separator)
		return []string{bin + c.program}, s.build(ctx, "go", "build", "-C", s.root, "-o", bin, "./bench/contestant", "./bench/goloop")
	}
	peers := filepath.Join(s.root, "bench", "peers")
	module := filepath.Join(peers, c.program)
	classpath := filepath.Join(module, "target", "classes") + string(filepath.ListSeparator) + filepath.Join(module, "target", "lib", "*")
	command := slices.Concat([]string{s.java, "@" + filepath.Join(module, "jvm.options")}, heapOptions(c.heapMiB), []string{"-cp", classpath, c.class})
	return command, s.build(ctx, "mvn", "--batch-mode", "--quiet", "--file", peers, "package")
}

// build runs each tool once.
func (s *suite) build(ctx context.Context, tool string, args ...string) error {
	if _, tried := s.built[tool]; !tried {
		log.Printf("building with %s", tool)
		_, s.built[tool] = output(ctx, tool, args...)
	}
	return s.built[tool]
}

// output runs a tool, and returns what it printed.
func output(ctx context.Context, tool string, args ...string) (string, error) {
	var complaints strings.Builder
	command := exec.CommandContext(ctx, tool, args...)
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s%s", command, err, out, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

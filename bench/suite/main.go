// Suite times Weir and its peers in turn, on the same input and the same cores,
// checks their answers, and compares the rates with Weir's targets.
//
// Run it with `make bench-peers`, which starts Kafka and Redis and passes ARGS
// on. Workloads that need no server also run with `go run ./bench/suite`.
// `make bench-large` runs the workloads whose state is larger than memory.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// A suite is the settings of a run, and what its workloads share.
type suite struct {
	workloads, contestants regexp.Regexp
	runs, cores            int
	scale                  float64
	whole, profile, large  bool
	timeout, patience      time.Duration
	out, cache, java       string
	brokers, redis, store  string

	root      string            // of the module
	built     map[string]error  // by program
	topics    map[string]string // by the name of their messages
	sparkRate float64           // on Zipf words, once it is known
	leftover  *leftover         // of the latest workload with large state
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s, err := newSuite(ctx, os.Args[1:])
	if err == nil {
		err = s.run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newSuite(ctx context.Context, args []string) (*suite, error) {
	root, err := output(ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return nil, err
	}
	s := &suite{
		root: root, brokers: os.Getenv("WEIR_TEST_KAFKA"), redis: os.Getenv("WEIR_TEST_REDIS"),
		built: map[string]error{}, topics: map[string]string{},
	}
	_ = s.flags().Parse(args) // exits on an error
	if s.runs < 1 || s.cores < 1 || s.scale <= 0 {
		return nil, fmt.Errorf("-runs %d, -cores %d and -scale %v must all be above zero", s.runs, s.cores, s.scale)
	}
	return s, errors.Join(os.MkdirAll(filepath.Join(s.out, "logs"), 0o755), os.MkdirAll(s.cache, 0o755))
}

func (s *suite) flags() *flag.FlagSet {
	all := regexp.MustCompile(".")
	cache, _ := os.UserCacheDir() // Without one, the cache is under the working folder.
	flags := flag.NewFlagSet("suite", flag.ExitOnError)
	flags.TextVar(&s.workloads, "workloads", all, "run the workloads that match this `regexp`")
	flags.TextVar(&s.contestants, "contestants", all, "run the contestants that match this `regexp`")
	flags.IntVar(&s.runs, "runs", 3, "timed passes for each contestant")
	flags.IntVar(&s.cores, "cores", 2, "cores for each contestant")
	flags.Float64Var(&s.scale, "scale", 1, "a factor on the size of every input")
	flags.BoolVar(&s.whole, "whole", false, "give the JVM peers whole inputs, to check that a prefix costs them nothing")
	flags.BoolVar(&s.profile, "profile", false, "leave CPU profiles of the Go contestants beside their logs")
	flags.DurationVar(&s.timeout, "timeout", 10*time.Minute, "the most that one contestant may take over a workload")
	flags.BoolVar(&s.large, "large", false, "run the workloads with state larger than memory, in place of the others")
	flags.DurationVar(&s.patience, "patience", 15*time.Minute, "with -large, how long a peer reads before it is rated on the records so far; it adds to -timeout")
	flags.StringVar(&s.store, "checkpoint", "", "with -large, the `URL` of a store for Weir's checkpoints, in place of a temporary folder")
	flags.StringVar(&s.out, "out", filepath.Join(s.root, "bench", "results"), "the `folder` for the JSON, the chart and the logs")
	flags.StringVar(&s.cache, "cache", filepath.Join(cache, "weir", "bench"), "the `folder` that keeps inputs, 9 GB of them at scale 1")
	flags.StringVar(&s.java, "java", newestJava(), "the `command` that runs the JVM peers")
	return flags
}

// run saves the report after each workload, so that an interrupted run has one.
func (s *suite) run(ctx context.Context) error {
	defer s.deleteTopics(context.WithoutCancel(ctx))
	defer s.dropLeftover(ctx)
	r := report{Started: time.Now(), Scale: s.scale, Machine: s.describeMachine(ctx)}
	for _, w := range s.group() {
		if w = s.choose(w); len(w.contestants) == 0 {
			continue
		}
		t := s.tabulate(ctx, w)
		t.print(os.Stdout)
		r.Tables = append(r.Tables, t)
		if err := cmp.Or(r.save(s.out), ctx.Err()); err != nil {
			return err
		}
	}
	if len(r.Tables) == 0 {
		return errors.New("-workloads and -contestants leave nothing to run")
	}
	log.Printf("the results are in %s", s.out)
	return r.failures()
}

func (s *suite) group() []workload {
	if s.large {
		return largeWorkloads
	}
	return workloads
}

// choose leaves a workload with the contestants that the flags select.
func (s *suite) choose(w workload) workload {
	var chosen []contestant
	for _, c := range w.contestants {
		if s.workloads.MatchString(w.name) && s.contestants.MatchString(c.name) {
			chosen = append(chosen, c)
		}
	}
	w.contestants = chosen
	return w
}

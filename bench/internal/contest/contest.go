// Package contest is the protocol between bench/suite and the programs it times.
//
// A contestant is one process, called as WORKLOAD key=value…. It makes some
// untimed passes and then some timed ones over the same input, each from empty
// state, and prints a [Result] for each timed pass as a line of JSON.
package contest

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
)

// A Pass processes the whole input once.
type Pass func(Args) (Result, error)

// Main is the main function of a contestant with these workloads.
func Main(workloads map[string]Pass) {
	if len(os.Args) < 2 || workloads[os.Args[1]] == nil {
		log.Fatalf("usage: %s WORKLOAD key=value…, for a workload in %v", os.Args[0], slices.Sorted(maps.Keys(workloads)))
	}
	if err := compete(workloads[os.Args[1]], parse(os.Args[2:])); err != nil {
		log.Fatal(err)
	}
}

func compete(pass Pass, args Args) error {
	runtime.GOMAXPROCS(args.Cores)
	if err := repeat(args.warmups, pass, args, func(any) error { return nil }); err != nil {
		return err
	}
	if args.profile != "" {
		file, err := os.Create(args.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return repeat(args.runs, pass, args, json.NewEncoder(os.Stdout).Encode)
}

func repeat(n int, pass Pass, args Args, report func(any) error) error {
	for i := range n {
		runtime.GC() // No pass should pay for the previous one's garbage.
		result, err := pass(args)
		if err == nil {
			err = report(result)
		}
		if err != nil {
			return fmt.Errorf("pass %d: %w", i+1, err)
		}
	}
	return nil
}

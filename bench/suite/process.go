package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
)

// A trial is one process of one contestant.
type trial struct {
	workload      workload
	contestant    contestant
	input         input
	warmups, runs int
	timeout       time.Duration
}

// An outcome is what a process printed, and the memory that it took.
type outcome struct {
	passes  []contest.Result
	peakMiB float64
}

func (s *suite) execute(ctx context.Context, t trial) (outcome, error) {
	launcher, err := s.launcher(ctx, t.contestant)
	if err != nil {
		return outcome{}, err
	}
	work, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(work)
	stem := filepath.Join(s.out, "logs", t.workload.name+"."+t.contestant.name)
	cores := cmp.Or(t.contestant.cores, s.cores)
	command := slices.Concat(pinTo(cores), launcher, []string{t.workload.kind + t.contestant.variant},
		[]string{key("cores", cores), key("warmups", t.warmups), key("runs", t.runs), key("work", work)},
		t.input.keys, t.contestant.keys)
	if s.profile && !t.contestant.onJVM() {
		command = append(command, key("cpuprofile", stem+".prof"))
	}

	log.Printf("%s: %s", t.workload.name, t.contestant.name)
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("timed out after %v", t.timeout))
	defer cancel()
	o, err := runProcess(ctx, command, stem+".log")
	if err != nil {
		return o, fmt.Errorf("%w; see %s.log", cmp.Or(context.Cause(ctx), err), stem)
	}
	if len(o.passes) != t.runs {
		return o, fmt.Errorf("it reported %d passes, not %d", len(o.passes), t.runs)
	}
	return o, nil
}

func key(name string, value any) string { return fmt.Sprint(name, "=", value) }

// runProcess starts the log with the command, so that it can be repeated by hand.
func runProcess(ctx context.Context, command []string, logPath string) (o outcome, err error) {
	logFile, err := os.Create(logPath)
	if err != nil {
		return o, err
	}
	defer logFile.Close()
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stderr = logFile
	fmt.Fprintln(logFile, process)
	shrink()
	out, err := process.Output()
	if err != nil {
		return o, err
	}
	o.peakMiB = peakMiB(process.ProcessState)
	for line := range bytes.Lines(out) {
		var pass contest.Result
		if err := json.Unmarshal(line, &pass); err != nil {
			return o, fmt.Errorf("it printed %q: %w", line, err)
		}
		o.passes = append(o.passes, pass)
	}
	return o, nil
}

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
	"sync"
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
	// folders hold any files of the contestant's that are outside its scratch folder.
	folders []string
}

// An outcome is what a process printed, and the memory and disk traffic that it took.
type outcome struct {
	passes  []contest.Result
	peakMiB float64
	disk    traffic
}

// A traffic is what a process read from disk, past the page cache, and what it wrote to files.
type traffic struct {
	ReadMiB    float64 `json:"read_mib"`
	WrittenMiB float64 `json:"written_mib"`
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
	command := slices.Concat(pinTo(cores), t.contestant.environment(work), launcher, []string{t.workload.kind + t.contestant.variant},
		[]string{key("cores", cores), key("warmups", t.warmups), key("runs", t.runs), key("work", work)},
		t.input.keys, t.contestant.keys)
	if s.profile && !t.contestant.onJVM() {
		command = append(command, key("cpuprofile", stem+".prof"))
	}

	log.Printf("%s: %s", t.workload.name, t.contestant.name)
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("timed out after %v", t.timeout))
	defer cancel()
	o, err := runProcess(ctx, command, stem+".log", t.companion(work))
	if err != nil {
		return o, fmt.Errorf("%w; see %s.log", cmp.Or(context.Cause(ctx), err), stem)
	}
	if len(o.passes) != t.runs {
		return o, fmt.Errorf("it reported %d passes, not %d", len(o.passes), t.runs)
	}
	return o, nil
}

// environment returns the start of a command that sets a contestant's variables, if it has any.
// Its temporary files then go to its scratch folder, which starts empty.
func (c contestant) environment(work string) []string {
	if len(c.env) == 0 {
		return nil
	}
	return slices.Concat([]string{"env", key("TMPDIR", work)}, c.env)
}

// A companion runs beside a process, until its context ends.
type companion func(ctx context.Context, pid int)

func (t trial) companion(work string) companion {
	return func(ctx context.Context, pid int) {
		if t.contestant.evict {
			keepEvicting(ctx, pid, slices.Concat(t.folders, []string{work}))
		}
	}
}

func key(name string, value any) string { return fmt.Sprint(name, "=", value) }

// runProcess starts the log with the command, so that it can be repeated by hand.
func runProcess(ctx context.Context, command []string, logPath string, beside companion) (o outcome, err error) {
	logFile, err := os.Create(logPath)
	if err != nil {
		return o, err
	}
	defer logFile.Close()
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stderr = logFile
	fmt.Fprintln(logFile, process)
	shrink()
	out, err := outputBeside(ctx, process, beside)
	if err != nil {
		return o, err
	}
	o.peakMiB, o.disk = peakMiB(process.ProcessState), diskTraffic(process.ProcessState)
	for line := range bytes.Lines(out) {
		var pass contest.Result
		if err := json.Unmarshal(line, &pass); err != nil {
			return o, fmt.Errorf("it printed %q: %w", line, err)
		}
		o.passes = append(o.passes, pass)
	}
	return o, nil
}

// outputBeside runs a process and its companion, and returns what the process printed.
func outputBeside(ctx context.Context, process *exec.Cmd, beside companion) ([]byte, error) {
	var out bytes.Buffer
	process.Stdout = &out
	if err := process.Start(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { beside(ctx, process.Process.Pid) })
	err := process.Wait()
	stop()
	running.Wait()
	return out.Bytes(), err
}

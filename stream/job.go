package stream

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/shard"
	"github.com/weirstream/weir/internal/shard/shuffle"
)

// A Job is a graph of streams that run together, one batch at a time. Build it
// from one goroutine. Building starts nothing and cannot fail: [Job.Run]
// reports the mistakes.
type Job struct {
	name     string
	config   Config
	shard    shard.Shard
	seat     *shuffle.Seat // nil if the shard is alone
	graph    engine.Graph
	names    map[string]*engine.Site
	mistakes []error
	checks   []func() // that need the whole graph
	started  atomic.Bool

	sites     []*engine.Site // of its operators
	index     map[*engine.Site]int
	ends      map[*engine.Site]bool // those that are outputs
	listeners []func(Report)
	published map[string]Published
	board     engine.Board
}

// NewJob returns an empty job. Its name picks its checkpoint within the store.
func NewJob(name string, config Config) *Job {
	j := &Job{name: name, config: config.withDefaults(), names: map[string]*engine.Site{}, published: map[string]Published{}}
	j.index, j.ends = map[*engine.Site]int{}, map[*engine.Site]bool{}
	if seat, ok := config.Checkpoint.(*shuffle.Seat); ok {
		j.seat, j.shard, j.config.Checkpoint = seat, seat.Shard, seat.Store
	}
	site := newSite("NewJob")
	j.report(site, config.check())
	if name == "" {
		j.report(site, errors.New("a job needs a name"))
	} else if owner, isShard := checkpoint.JobOf(name); isShard {
		j.report(site, fmt.Errorf("the name is that of a shard of job %q; choose another", owner))
	}
	return j
}

// Run runs the job until its sources end, it fails, or ctx is cancelled.
// Cancelling is a graceful stop: the job emits and commits what it has
// received, and returns nil. A job runs once; build it again to restart it.
func (j *Job) Run(ctx context.Context) error {
	if j.started.Swap(true) {
		return fmt.Errorf("stream: job %q has already run; build it again with NewJob", j.name)
	}
	err := j.checkGraph()
	if err == nil {
		err = engine.Run(ctx, &j.graph, j.engineConfig())
	}
	j.board.End(err)
	return err
}

// Check returns the mistakes in the job, and the store's settings and stored
// names, types and windows that Run would refuse. It changes nothing, so it can be
// called before a deploy, while the old code still runs.
func (j *Job) Check(ctx context.Context) error {
	if err := j.checkGraph(); err != nil {
		return err
	}
	return engine.Check(ctx, &j.graph, j.engineConfig())
}

func (j *Job) checkGraph() error {
	defer func(found []error) { j.mistakes = found }(j.mistakes) // the graph may yet grow
	for _, check := range j.checks {
		check()
	}
	if j.seat != nil {
		j.seat.Graph = j.signature()
	}
	if len(j.graph.Sinks)+len(j.published) == 0 {
		j.mistakes = append(j.mistakes, fmt.Errorf("stream: job %q has no output; end a stream with Print, ForEachBatch or Write", j.name))
	} else {
		j.checkDeadEnds()
	}
	return errors.Join(j.mistakes...)
}

// checkDeadEnds finds an operator whose result was thrown away. Count may be one.
func (j *Job) checkDeadEnds() {
	for _, site := range j.sites {
		feeds := slices.ContainsFunc(j.graph.Edges, func(e engine.Edge) bool { return e.From == site })
		if !feeds && !j.ends[site] && site.Operator != "Count" {
			j.report(site, errors.New("nothing uses the stream that it returns; go on from that stream, or end it with Count to discard it"))
		}
	}
}

// Drop lets the job discard what the checkpoint holds under these names, if
// nothing in the job can read it any more. Without it such a checkpoint is
// refused. For a name that is still in use it acts only at the first start that
// has it, so one that is left in place cannot hide a later mistake.
func (j *Job) Drop(names ...string) { j.graph.Drop = append(j.graph.Drop, names...) }

// report notes a mistake in the graph, unless err is nil.
func (j *Job) report(site *engine.Site, err error) {
	if err != nil {
		j.mistakes = append(j.mistakes, fmt.Errorf("%v: %w", site, err))
	}
}

// namedSite returns the site of an operator that the checkpoint knows by name.
func (j *Job) namedSite(operator, name string) *engine.Site {
	site := newSite(operator)
	site.Name = name
	if name == "" {
		j.report(site, errors.New("it needs a name, by which the checkpoint finds it"))
	} else if other := j.names[name]; other != nil {
		j.report(site, fmt.Errorf("the name is taken by %v; choose another", other))
	}
	j.names[name] = site
	return site
}

// store adds an operator's state to the checkpoint.
func (j *Job) store(stored *engine.Stored) {
	j.needCheckpoint(stored.Site, "it keeps state", "lose it on exit")
	j.graph.Stored = append(j.graph.Stored, stored)
}

func (j *Job) needCheckpoint(site *engine.Site, reason, inMemory string) {
	if j.config.Checkpoint == nil {
		j.report(site, fmt.Errorf("%s, so the job needs a Config.Checkpoint; use state.Dir or redisstore, or state.Memory() to %s", reason, inMemory))
	}
}

// barrier adds an operator that needs the whole of a batch's input.
func (j *Job) barrier(site *engine.Site, finish func(*engine.Step)) {
	j.graph.Barriers = append(j.graph.Barriers, &engine.Barrier{Site: site, Finish: finish})
}

func (j *Job) lanes() int { return engine.Lanes(j.config.Workers) }

// stripes is how many parts keyed work is split into, one for each worker.
func (j *Job) stripes() int { return j.config.Workers }

var thisPackage = reflect.TypeFor[Job]().PkgPath() + "."

// newSite returns a site at the first caller outside this package.
func newSite(operator string) *engine.Site {
	var callers [16]uintptr
	frames := runtime.CallersFrames(slices.Clip(callers[:runtime.Callers(2, callers[:])]))
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, thisPackage) {
			file := path.Join(path.Base(path.Dir(frame.File)), path.Base(frame.File))
			return &engine.Site{Operator: operator, Place: fmt.Sprintf("%s:%d", file, frame.Line)}
		}
	}
}

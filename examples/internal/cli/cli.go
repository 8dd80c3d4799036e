// Package cli is the flags and plumbing that the examples share.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/examples/internal/board"
	"github.com/weirstream/weir/internal/connector/storeurl"
	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

// An App is a job that was set up from the command line.
type App struct {
	Window window.Spec
	// Top is how many of the largest counts to show, or zero for all.
	Top int

	name, job, source, encoding, http string
	json                              bool
	config                            stream.Config
	cluster                           cluster.Config
}

// Parse adds the shared flags to the program's own, and parses them all.
func Parse(name string, top int) *App {
	return ParseWithWindow(name, top, window.Sliding(10*time.Second, 5*time.Second))
}

// ParseWithWindow is Parse with another default window.
func ParseWithWindow(name string, top int, usual window.Spec) *App {
	app := &App{name: name, config: stream.Config{Logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}}
	flag.StringVar(&app.source, "source", "tcp://localhost:9999", "a path or glob, -, tcp://host:port, listen://host:port or kafka://host:port/topic")
	checkpoint := flag.String("checkpoint", "", storeurl.Forms+" (default: memory)")
	flag.StringVar(&app.job, "job", name, "the job's name in the checkpoint")
	flag.DurationVar(&app.config.Interval, "interval", time.Second, "the time between batches")
	flag.DurationVar(&app.Window.Length, "window", usual.Length, "the length of a window")
	flag.DurationVar(&app.Window.Slide, "slide", usual.Slide, "the time between windows; the default follows -window if that is shorter, or if windows tumble")
	flag.DurationVar(&app.config.Lease, "lease", 10*time.Second, "how long a silent job keeps a second copy standing by")
	flag.IntVar(&app.Top, "top", top, "show the `N` largest")
	flag.BoolVar(&app.json, "json", false, "write each batch as a line of JSON")
	flag.BoolVar(&app.config.Once, "once", false, "stop at the end that the input had at the start")
	flag.StringVar(&app.encoding, "encoding", "", "the encoding of a text source, such as gbk (default: UTF-8)")
	flag.StringVar(&app.http, "http", "", "serve the dashboard and metrics at `ADDR`: a port on loopback, or host:port")
	flag.IntVar(&app.cluster.Shards, "shards", 0, "split the job into `N` shards, for up to N processes with the same flags (default: one process)")
	flag.DurationVar(&app.cluster.SessionTimeout, "session", 10*time.Second, "with -shards, how long a silent process keeps its shards")
	flag.Parse()

	if !Given("slide") && (usual.Slide == usual.Length || usual.Slide > app.Window.Length) {
		app.Window.Slide = app.Window.Length
	}
	switch {
	case strings.Contains(flag.Arg(0), "@"):
		app.Exit(errors.New("unexpected argument; an address goes after -source or -checkpoint"))
	case mangledURL.MatchString(app.source):
		app.Exit(errors.New("-source is nearly a URL; write it as in tcp://host:port, or put ./ before a path"))
	case flag.NArg() > 0:
		app.Exit(fmt.Errorf("unexpected argument %q; name the input with -source, and put a glob in quotes", flag.Arg(0)))
	case app.config.Interval <= 0:
		app.Exit(fmt.Errorf("-interval %v is not positive; try 1s", app.config.Interval))
	case Given("idle") && flag.Lookup("idle").Value.String() == "0s":
		app.Exit(errors.New("-idle 0s leaves no time to wait; try 10s"))
	case Given("top") && app.Top < 1:
		app.Exit(fmt.Errorf("-top %d shows nothing; try 10", app.Top))
	}
	var err error
	if app.config.Checkpoint, err = openStore(*checkpoint); err != nil {
		app.Exit(err)
	}
	if app.cluster.Brokers, err = app.shardBrokers(); err != nil {
		app.Exit(err)
	}
	return app
}

// mangledURL matches a source that would be taken for a path.
var mangledURL = regexp.MustCompile(`^(tcp|listen|kafka|redis[a-z+-]*)(:/?[^/]|//)`)

// Given reports whether the command line set a flag.
func Given(name string) (found bool) {
	flag.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// Lines returns the lines of the source.
func (a *App) Lines(job *stream.Job) stream.Stream[string] {
	source, err := openSource(a.source, a.encoding)
	if err != nil {
		a.Exit(err)
	}
	return job.Read("lines", source)
}

// screenful is how many rows a table has when -top does not say.
const screenful = 20

// Show writes counts to standard output.
func (a *App) Show(counts stream.Keyed[string, int]) { a.show(counts, board.JSON(os.Stdout)) }

// ShowWindows is Show with each record's window in the JSON. It applies -top.
func (a *App) ShowWindows(counts stream.Keyed[string, int]) {
	if a.Top > 0 {
		counts = counts.TopN(a.Top, stream.ByValue)
	}
	a.show(counts, board.WindowJSON(os.Stdout))
}

func (a *App) show(counts stream.Keyed[string, int], asJSON func(context.Context, board.Batch) error) {
	switch {
	case a.json:
		counts.ForEachBatch(asJSON)
	case a.Top > 0:
		counts.ForEachBatch(board.Table(os.Stdout, a.Top))
	default:
		counts.TopN(screenful+1, stream.ByValue).ForEachBatch(board.Table(os.Stdout, screenful))
	}
}

// Run runs the pipeline that build adds, until it ends or a signal stops it. A second
// signal kills it. With -shards, build is called for each shard that starts here.
func (a *App) Run(build func(*stream.Job)) {
	job := cluster.NewJob(a.job, a.config, a.cluster, build)
	if a.http != "" {
		defer a.serve(job).Close()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	err := job.Run(ctx)
	switch {
	case errors.Is(err, file.ErrInvalidText):
		a.Exit(fmt.Errorf("%w (here, the -encoding flag)", err))
	case errors.Is(err, stream.ErrIncompatible):
		a.Exit(fmt.Errorf("%w (here, give another -job name)", err))
	case err != nil:
		a.Exit(err)
	}
}

func (a *App) serve(job monitor.Job) *monitor.Server {
	server, err := monitor.Listen(job, a.http)
	if err != nil {
		a.Exit(fmt.Errorf("-http: %w", err))
	}
	fmt.Fprintf(os.Stderr, "%s: the dashboard is at %s\n", a.name, server.URL)
	return server
}

// Exit reports a failure and ends the program.
func (a *App) Exit(err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", a.name, err)
	os.Exit(1)
}

// Require ends the program unless a flag has a value that starts with prefix.
func (a *App) Require(name, prefix string) {
	if value := flag.Lookup(name).Value.String(); value == "" || !strings.HasPrefix(value, prefix) {
		a.Exit(fmt.Errorf("this example needs -%s %s…; -help has the details", name, prefix))
	}
}

//go:build chaos && unix

package chaos

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/internal/connector/mysqlurl"
	"github.com/weirstream/weir/internal/shard/shuffle"
	"github.com/weirstream/weir/sink"
	"github.com/weirstream/weir/sink/kafkasink"
	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

const (
	jobName    = "chaos"
	inputTopic = "input"
	interval   = 100 * time.Millisecond
	lease      = 300 * time.Millisecond
	slide      = 2 * interval
	overlap    = 2 // how many windows hold each record
)

// Each of these streams goes to a table, a hash, a topic and files of its name.
const numbered, windowed = "numbered", "windowed"

// What a worker prints, a word a line.
const saysOwner, saysReady, saysCommitted = "owner", "ready", "committed"

func sayCommitted(stream.Report) { fmt.Println(saysCommitted) }

// How a worker exits. A panic is 2.
const (
	exitFailed  = 1
	exitDeposed = 3
	exitDamaged = 4
)

// addresses tells a worker where everything is, and whether it is in a cluster.
type addresses struct {
	Kafka, Redis, MySQL, Files string
	Sharded                    bool
}

type count = stream.Pair[string, int]

// work is a worker's main function.
func work(encoded string) (exitCode int) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // which ends when the test does, however it does
		os.Exit(exitFailed)
	}()
	err := runJob(encoded)
	fmt.Fprintln(os.Stderr, "the job ended:", err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, stream.ErrDeposed):
		return exitDeposed
	case errors.Is(err, stream.ErrLedger), errors.Is(err, stream.ErrCorrupt), errors.Is(err, stream.ErrRolledBack), errors.Is(err, shuffle.ErrLost):
		return exitDamaged
	}
	return exitFailed
}

// A pipeline is what a worker builds its job from.
type pipeline struct {
	addresses
	redis redis.UniversalClient
	db    *sql.DB
}

func runJob(encoded string) (err error) {
	var p pipeline
	if err = json.Unmarshal([]byte(encoded), &p.addresses); err != nil {
		return err
	}
	if p.redis, err = redisstore.NewClient(p.Redis); err != nil {
		return err
	}
	if p.db, err = mysqlurl.Open(p.MySQL); err != nil {
		return err
	}
	if p.Sharded {
		return p.runMember()
	}
	job := stream.NewJob(jobName, config(&announcer{Store: redisstore.New(p.redis)}))
	job.Subscribe(sayCommitted)
	p.builder()(job)
	return job.Run(context.Background())
}

// config has about half of the workers keep all their state on disk. The cache there is lost
// with each worker.
func config(store state.Store) stream.Config {
	return stream.Config{Interval: interval, Lease: lease, Checkpoint: store, StateLimit: rand.IntN(2)}
}

// builder makes the sinks, once for all the shards of a process. Its result adds
// the pipeline to a job, and returns the events, each a word and an id.
func (p pipeline) builder() func(*stream.Job) stream.Keyed[string, string] {
	addNumbered, addWindowed := p.everywhere(numbered), p.everywhere(windowed)
	hash := p.latest("hash")
	board := redissink.Leaderboard(p.redis, "board", func(c count) (string, float64) { return c.Key, float64(c.Value) })

	return func(job *stream.Job) stream.Keyed[string, string] {
		events := job.Read("events", kafka.Read(kafka.Config{Brokers: []string{p.Kafka}, Topics: []string{inputTopic}}, kafka.Value)).
			MapToPair(func(line string) (word, id string) { word, id, _ = strings.Cut(line, " "); return word, id })
		ones := events.MapValues(func(string) int { return 1 })

		addNumbered(events.MapWithState("seen", number).Stream)
		addWindowed(ones.ReduceByKeyAndWindow("window", stream.Sum, window.Sliding(overlap*slide, slide)).Stream)

		totals := ones.RunningReduceByKey("totals", stream.Sum)
		totals.Write("hash", hash)
		totals.StateSnapshots().Write("board", board)
		return events
	}
}

// number gives each event a key of its own that also shows its word's state, so
// that a lost record cannot hide behind a doubled one.
func number(word, id string, seen *stream.State[int]) count {
	n, _ := seen.Get()
	seen.Set(n + 1)
	return count{Key: numberedKey(word, id, n+1), Value: 1}
}

func numberedKey(word, id string, nth int) string { return fmt.Sprintf("%s/%d/%s", word, nth, id) }

// everywhere only adds and appends, since replacing would hide a repeat.
func (p pipeline) everywhere(name string) (add func(stream.Stream[count])) {
	line := func(c count) string { return fmt.Sprint(c.Key, " ", c.Value) }
	upsert := sqlsink.Upsert{Dialect: sqlsink.MySQL, Table: name, Key: []string{"k"}, Add: []string{"n"}}
	table := sqlsink.New(p.db, sqlsink.MySQL, func(ctx context.Context, tx *sql.Tx, batch stream.Batch[count]) error {
		return upsert.Exec(ctx, tx, batch.Records, func(c count) sqlsink.Row { return sqlsink.Row{c.Key, c.Value} })
	}).WithIdleTimeout(time.Second)
	counters := p.counters(name)
	topic := kafkasink.New(kafkasink.Config{Brokers: []string{p.Kafka}, Topic: name}, kafkasink.Value)
	files := sink.TextFiles(filepath.Join(p.Files, name), ".txt", line)

	return func(counts stream.Stream[count]) {
		counts.Write(name+"-sql", table)
		counts.Write(name+"-redis", counters)
		counts.Map(line).Write(name+"-kafka", topic)
		counts.Write(name+"-files", files)
	}
}

func (p pipeline) counters(name string) stream.Sink[count] {
	return redissink.Counters(p.redis, name, func(c count) (string, string, int) { return "", c.Key, c.Value })
}

func (p pipeline) latest(name string) stream.Sink[count] {
	return redissink.Hashes(p.redis, name, func(c count) (string, map[string]string) {
		return "", map[string]string{c.Key: strconv.Itoa(c.Value)}
	})
}

// An announcer says when its worker becomes the owner: at its first swap.
type announcer struct {
	state.Store
	once sync.Once
}

func (a *announcer) Swap(ctx context.Context, job string, swap state.Swap) error {
	err := a.Store.Swap(ctx, job, swap)
	if err == nil {
		a.once.Do(func() { fmt.Println(saysOwner) })
	}
	return err
}

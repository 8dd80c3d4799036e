//go:build chaos && unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/window"
)

const (
	shards  = 6
	session = time.Second
	// An event's time is a millisecond after that of the one before.
	eventsPerWindow = 200
)

// Each of these streams goes to a hash of its name.
const scattered, summed, timed, late, counted = "scattered", "summed", "timed", "late", "counted"

type wordAndID = stream.Pair[string, string]

// runMember runs a cluster's part of the job until SIGTERM.
func (p pipeline) runMember() error {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	fmt.Println(saysReady)
	spread := cluster.Config{Shards: shards, Brokers: []string{p.Kafka}, SessionTimeout: session}
	settings := config(redisstore.New(p.redis))
	settings.StopTimeout = 90 * time.Second // a stop closes every window that is due, however slow the machine
	job := cluster.NewJob(jobName, settings, spread, p.shardBuilder())
	job.Subscribe(sayCommitted)
	return job.Run(ctx)
}

// shardBuilder adds to the common pipeline what shards could disagree about.
func (p pipeline) shardBuilder() func(*stream.Job) {
	build, sinks := p.builder(), map[string]stream.Sink[count]{summed: p.latest(summed)}
	for _, name := range []string{scattered, timed, late, counted} {
		sinks[name] = p.counters(name)
	}
	return func(job *stream.Job) {
		events := build(job)
		timely, tardy := events.EventTime("time", timeOf, stream.Waiting{Idle: -1})
		ids, sum := scatter(events)
		ids.Write(scattered, sinks[scattered])
		sum.Write(summed, sinks[summed])
		countByEventTime(timely.Stream).Write(timed, sinks[timed])
		tardy.Map(func(e wordAndID) count { return once(e.Value) }).Write(late, sinks[late])
		events.Count().Map(func(n int) count { return count{Key: counted, Value: n} }).Write(counted, sinks[counted])
	}
}

func once(key string) count { return count{Key: key, Value: 1} }

// scatter sends each id to a random shard, and to another if its batch is made
// again. Unless all shards take the same attempt, ids are lost and doubled. The
// sum of the states shows that even if the sink has the batch already.
func scatter(events stream.Keyed[string, string]) (ids, sum stream.Stream[count]) {
	added := events.MapToPair(func(e wordAndID) (int, int) { return rand.IntN(words), idOf(e) }).
		MapWithState("sums", func(_, id int, sum *stream.State[int]) count {
			before, _ := sum.Get()
			sum.Set(before + id)
			return once(strconv.Itoa(id))
		})
	return added.Stream, added.StateSnapshots().Values().Reduce(stream.Sum).Map(func(n int) count { return count{Key: summed, Value: n} })
}

// countByEventTime puts each sum in its key, so a window that comes in parts shows.
func countByEventTime(events stream.Stream[wordAndID]) stream.Stream[count] {
	return events.MapToPair(func(e wordAndID) (string, int) { return timedKey(e.Key, idOf(e)), 1 }).
		ReduceByKeyAndWindow("event-window", stream.Sum, window.Tumbling(eventsPerWindow*time.Millisecond)).
		Map(func(c count) count { return once(resultKey(c.Key, c.Value)) })
}

func idOf(e wordAndID) int {
	id, _ := strconv.Atoi(e.Value) // a wrong one shows in the results
	return id
}

func timeOf(e wordAndID) time.Time { return time.UnixMilli(1e12 + int64(idOf(e))) }

func timedKey(word string, id int) string { return fmt.Sprintf("%s/%d", word, id/eventsPerWindow) }

func resultKey(key string, sum int) string { return fmt.Sprintf("%s=%d", key, sum) }

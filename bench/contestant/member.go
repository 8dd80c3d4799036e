package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

type memberOrders struct {
	contest.Args
	Job string
}

// An account records what one member saw. It is also the job's sink.
type account struct {
	contest.Result
	Totals     map[string]int
	Shuffled   int
	LongestGap time.Duration

	mu            sync.Mutex
	settled, last time.Time
}

func (*account) Splits() bool { return true }

func (a *account) Write(_ context.Context, batch stream.Batch[row]) error {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, total := range batch.Records {
		a.Totals[total.Key] = total.Value
	}
	if now.After(a.settled) {
		a.LongestGap = max(a.LongestGap, now.Sub(a.last))
		if !batch.Early {
			a.Latencies = append(a.Latencies, now.Sub(batch.Time).Seconds()*1000)
		}
	}
	a.last = now
	return nil
}

// beMember runs one member. It reads the whole topic or, if it is given a number of ticks, reads at
// a steady rate for that long.
func beMember(encoded string) error {
	var o memberOrders
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		return err
	}
	ctx := context.Background()
	source := topic(o.Args)
	config := stream.Config{Once: true}
	if o.Steady {
		config.Interval = time.Duration(o.Interval) * time.Millisecond
		source.MaxRate = o.Rate
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(o.Ticks)*config.Interval)
		defer cancel()
	}
	a := &account{Totals: map[string]int{}, settled: time.Now().Add(3 * time.Second)}
	err := withRedis(o.Redis, config, func(config stream.Config) error {
		job := cluster.NewJob(o.Job, config, cluster.Config{Shards: o.Processes, Brokers: source.Brokers}, func(job *stream.Job) {
			lines := job.Read("lines", kafka.Read(source, kafka.Value))
			if o.Hashes > 0 {
				lines = lines.Map(func(line string) string { return burn(line, o.Hashes) })
			}
			lines.FlatMapAppend(text.AppendWords).MapToPair(one).RunningReduceByKey("totals", stream.Sum).Write("totals' sink", a)
		})
		job.Subscribe(func(r stream.Report) {
			a.Shuffled += r.Shuffled
			a.Records += r.Records
		})
		return a.Time(func() error { return job.Run(ctx) })
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(a)
}

// burn hashes a line again and again, and returns it unless the hash is all zeros.
func burn(line string, times int) string {
	sum := sha256.Sum256([]byte(line))
	for range times {
		sum = sha256.Sum256(sum[:])
	}
	if sum == [sha256.Size]byte{} {
		return ""
	}
	return line
}

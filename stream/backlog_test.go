package stream_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

// A puppet is a source of one partition that does only what a test has it do.
type puppet struct {
	moves chan func(*stream.Feed[count])
	at    int64
}

func (p *puppet) Read(ctx context.Context, feed *stream.Feed[count]) error {
	for feed.Owns("p") {
		select {
		case move := <-p.moves:
			move(feed)
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (*puppet) Replay(context.Context, []stream.Range, *stream.Feed[count]) error { return nil }
func (*puppet) Splits() bool                                                      { return true }

func (p *puppet) do(move func(*stream.Feed[count])) {
	p.moves <- move
	p.moves <- func(*stream.Feed[count]) {} // taken once the move is over
}

func (p *puppet) emit(t *testing.T, end int64, records ...count) {
	p.do(func(feed *stream.Feed[count]) {
		from := stream.Position{Offset: p.at}
		p.at += int64(len(records))
		feed.Ends(map[string]int64{"p": end})
		assert.NoError(t, feed.EmitBlock(stream.Block[count]{
			Range:  stream.Range{Partition: "p", From: from, Until: stream.Position{Offset: p.at}},
			Decode: func(_ []count, emit func([]count)) error { emit(records); return nil },
		}))
	})
}

func TestTimersWaitForTheBacklogOfARestart(t *testing.T) {
	for _, shards := range []int{0, 3} {
		h, in, out := streamtest.New(stream.Config{}), &puppet{moves: make(chan func(*stream.Feed[count]))}, new(streamtest.Output[string])
		h.Shard(shards)
		h.Deploy(func(job *stream.Job) { alarms(job.Read("in", in)).Write("out", out) })
		tick := func() stream.Batch[string] {
			require.NoError(t, h.Tick())
			return out.Batches()[len(out.Batches())-1]
		}
		tick()
		in.emit(t, 3, count{"a", 10}, count{"b", 10}, count{"silent", 10})
		tick()

		h.Skip(time.Minute)
		assert.Empty(t, tick().Records, "the source has not begun")
		in.do(func(feed *stream.Feed[count]) { feed.Ends(nil); feed.Positions() })
		assert.Empty(t, tick().Records, "it is connecting")
		in.emit(t, 5, count{"a", 100})
		assert.True(t, tick().CatchUp, "it has read half of the backlog")
		in.emit(t, 9, count{"b", 100})
		last := tick()
		assert.Equal(t, []string{"silent"}, last.Records, "later input is no part of the backlog")
		assert.False(t, last.CatchUp)
		h.Crash()
	}
}

func TestAStopLeavesABacklogOfWindowsToTheNextRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const windows = 100
		var ends, want []int
		for i := range windows {
			want = append(want, i+1)
		}
		store := durable()
		runFor := func(d time.Duration, input ...event) {
			job := stream.NewJob("slow", stream.Config{Checkpoint: store, Logger: quiet})
			timely, late := job.Read("in", emitting(input...).thenIdle()).EventTime("time", event.time, stream.Waiting{})
			late.Count()
			timely.CountByWindow("counts", seconds(1, 1)).ForEachBatch(func(_ context.Context, b stream.Batch[int]) error {
				time.Sleep(time.Second)
				ends = append(ends, int(b.Time.Unix())-1)
				return nil
			})
			ctx, stop := context.WithTimeout(t.Context(), d)
			defer stop()
			require.NoError(t, job.Run(ctx))
		}
		runFor(3*time.Second, at(append(want, windows+1)...)...)
		assert.Less(t, len(ends), windows/4)
		runFor(time.Hour)
		assert.Equal(t, want, ends)
	})
}

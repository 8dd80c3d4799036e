package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
)

func TestAReportFollowsRecordsThroughThePipeline(t *testing.T) {
	var rows []string
	h := streamtest.New(stream.Config{Workers: 2})
	defer h.Crash()
	in := h.Input[string]()
	h.Deploy(func(job *stream.Job) {
		numbers, bad := job.Read("in", in).TryMap(strconv.Atoi, func(line string, _ error) string { return line })
		bad.Count()
		numbers.MapToPair(func(n int) (int, int) { return n % 2, n }).RunningReduceByKey("sums", stream.Sum).Publish("latest")
		pipeline := job.Operators()
		job.Subscribe(func(r stream.Report) {
			assert.Equal(t, 1, r.DeadLetters)
			for i, op := range pipeline {
				did := r.Operators[i]
				rows = append(rows, fmt.Sprint(op.Kind, op.Inputs, did.In, did.Out, did.Keys, did.Bytes > 0))
			}
		})
	})
	in.Add("1", "2", "x", "3")
	require.NoError(t, h.Tick())
	assert.Equal(t, []string{
		"Read[] 0 4 0 false",
		"TryMap[{0 }] 4 4 0 false",
		"Count[{1 dead letters}] 1 0 0 false",
		"MapToPair[{1 }] 3 3 0 false",
		"RunningReduceByKey[{3 }] 3 2 2 true",
		"Publish[{4 }] 2 0 0 false",
	}, rows)
}

func TestOnlyWhatIsCommittedIsPublished(t *testing.T) {
	var latest *stream.Latest[count]
	var committed *stream.Committed[string, int]
	r := newRig(t, stream.Config{}, func(s lines) stream.Stream[count] {
		sums := words(s).RunningReduceByKey("sums", stream.Sum).WithTTL(3 * time.Second)
		latest, committed = sums.Publish("latest"), sums.PublishState("state")
		return sums.Stream
	})
	r.tick("a b")
	r.in.Add("a")
	require.NoError(t, r.CrashBeforeCommit())
	a, _ := committed.Get("a")
	assert.Equal(t, 1, a)
	assert.EqualValues(t, 1, latest.Batch().ID)

	r.tick("c")
	assert.ElementsMatch(t, []any{count{"a", 2}, count{"b", 1}, count{"c", 1}}, committed.Sample(10).Records)
	assert.Equal(t, []count{{"c", 1}}, latest.Batch().Records)
	r.tick()
	_, ok := committed.Get("b")
	assert.False(t, ok, "it has expired")
}

func TestStatusSaysWhatAJobIsBlockedOn(t *testing.T) {
	job := stream.NewJob("j", stream.Config{Clock: frozenClock{}, Logger: quiet})
	down, seen := errors.New("it is down"), []stream.Status{job.Status()}
	job.Read("in", emitting(1)).ForEachBatch(func(context.Context, stream.Batch[int]) error {
		if seen = append(seen, job.Status()); len(seen) == 2 {
			return down
		}
		return nil
	})
	require.NoError(t, job.Run(t.Context()))
	var conditions []stream.Condition
	for _, s := range append(seen, job.Status()) {
		conditions = append(conditions, s.Condition)
	}
	assert.Equal(t, []stream.Condition{stream.Starting, stream.KeepingUp, stream.Blocked, stream.Ended}, conditions)
	assert.Equal(t, down, seen[2].Err)
	assert.Contains(t, seen[2].BlockedOn, "ForEachBatch at stream/report_test.go")
}

package worker_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/retry"
)

func TestCatchTellsErrorsPanicsAndExitsApart(t *testing.T) {
	describe := func(f func() error) [3]bool {
		err := worker.Catch(f)
		return [3]bool{retry.IsPermanent(err), worker.Crashed(err), worker.Panicked(err)}
	}
	assert.Equal(t, [3]bool{}, describe(func() error { return errors.New("plain") }))
	assert.Equal(t, [3]bool{true, true, true}, describe(func() error { panic("boom") }))
	assert.Equal(t, [3]bool{true, true, false}, describe(func() error { runtime.Goexit(); return nil }))
}

func TestALaneKeepsItsFirstFailureUntilItRestarts(t *testing.T) {
	lane, site := worker.NewLanes(1, 0, 0, 0)[0], &worker.Site{Operator: "Map", Place: "main.go:7"}
	err := lane.Run(site, worker.Order{}, func() {
		lane.Fail(errors.New("first"))
		panic("second")
	})
	assert.EqualError(t, err, "Map at main.go:7: first")
	lane.Restart()
	assert.NoError(t, lane.Run(site, worker.Order{}, func() {}))
}

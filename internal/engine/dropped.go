package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// dropped counts the input that a source has left out.
type dropped struct {
	mu         sync.Mutex
	records    int64
	unreported Dropped
	// frozen is set once blocks are run again to find a crash, which would count
	// their records a second time. The run has failed by then.
	frozen bool
	second time.Time // in which logged warnings have been logged
	logged int
}

// Dropped is how many records a source has left out, and how many times that was
// because its input was gone.
type Dropped struct{ Records, Losses int }

const dropsLoggedPerSecond = 10

// Drop counts a record that the job goes on without, and logs it unless many have been.
func (in *Inlet) Drop(message string, cause error) {
	in.drop(Dropped{Records: 1}, slog.LevelWarn, message, cause)
}

// Lose is Drop for records that were gone before the source could read them.
func (in *Inlet) Lose(records int, cause error) {
	in.drop(Dropped{records, 1}, slog.LevelError, "input was lost", cause)
}

func (in *Inlet) drop(more Dropped, level slog.Level, message string, cause error) {
	d := &in.dropped
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frozen {
		return
	}
	d.records += int64(more.Records)
	d.unreported = Dropped{d.unreported.Records + more.Records, d.unreported.Losses + more.Losses}
	if second := in.clock.Now().Truncate(time.Second); !second.Equal(d.second) {
		d.second, d.logged = second, 0
	}
	d.logged++
	if d.logged <= dropsLoggedPerSecond || more.Losses > 0 {
		in.Log.Log(context.Background(), level, message, "error", cause, "dropped", d.records)
	}
}

func (d *dropped) freeze() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.frozen = true
}

// report returns what was dropped since it was last called.
func (d *dropped) report() (news Dropped) {
	d.mu.Lock()
	defer d.mu.Unlock()
	news, d.unreported = d.unreported, Dropped{}
	return news
}

// sumUp logs how many records the run dropped, if it dropped any.
func (in *Inlet) sumUp() {
	in.dropped.mu.Lock()
	defer in.dropped.mu.Unlock()
	if in.dropped.records > 0 {
		in.Log.Warn("the run left some of its input out", "records", in.dropped.records)
	}
}

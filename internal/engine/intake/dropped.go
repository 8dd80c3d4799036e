package intake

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
	// logged counts the warnings of the current second.
	second time.Time
	logged int
}

// Dropped is how many records a source has left out, and how many times that was
// because its input was gone.
type Dropped struct{ Records, Losses int }

const dropsLoggedPerSecond = 10

// Drop counts a record that the job goes on without, and logs it unless many have been.
func (r *Receiver) Drop(message string, cause error) {
	r.drop(Dropped{Records: 1}, slog.LevelWarn, message, cause)
}

// Lose is Drop for records that were gone before the source could read them.
func (r *Receiver) Lose(records int, cause error) {
	r.drop(Dropped{records, 1}, slog.LevelError, "input was lost", cause)
}

func (r *Receiver) drop(more Dropped, level slog.Level, message string, cause error) {
	d := &r.dropped
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frozen {
		return
	}
	d.records += int64(more.Records)
	d.unreported = Dropped{d.unreported.Records + more.Records, d.unreported.Losses + more.Losses}
	if second := r.intake.config.Now().Truncate(time.Second); !second.Equal(d.second) {
		d.second, d.logged = second, 0
	}
	d.logged++
	if d.logged <= dropsLoggedPerSecond || more.Losses > 0 {
		r.Log.Log(context.Background(), level, message, "error", cause, "dropped", d.records)
	}
}

func (d *dropped) freeze() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.frozen = true
}

// TakeDropped returns what the source has dropped since it was last called.
func (r *Receiver) TakeDropped() (news Dropped) {
	d := &r.dropped
	d.mu.Lock()
	defer d.mu.Unlock()
	news, d.unreported = d.unreported, Dropped{}
	return news
}

// logDropped logs how many records the run dropped, if it dropped any.
func (r *Receiver) logDropped() {
	r.dropped.mu.Lock()
	defer r.dropped.mu.Unlock()
	if r.dropped.records > 0 {
		r.Log.Warn("the run left some of its input out", "records", r.dropped.records)
	}
}

package status

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
)

// Started implements [engine.Observer].
func (b *Board) Started(probe engine.Probe) { b.update(func() { b.probe = probe }) }

// newsEvery is how often the log tells of long work.
const newsEvery = 10 * time.Second

// Watch samples the run's pace until ctx ends, and logs when it falls behind or
// catches up.
func (b *Board) Watch(ctx context.Context, probe engine.Probe) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	logged, wasBehind := time.Now(), false
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		read, lag, full := probe.Totals()
		b.update(func() { b.pace.Observe(Sample{At: time.Now(), Read: read, Lag: lag, Strained: full || b.late}) })
		if v, _ := b.summary(); b.logNews(v, lag, wasBehind, time.Since(logged) >= newsEvery) {
			logged, wasBehind = time.Now(), v.Behind
		}
	}
}

// logNews reports whether there was anything to log. Work that is still going on is
// logged only if a reminder is due.
func (b *Board) logNews(v View, lag int64, wasBehind, remind bool) bool {
	switch {
	case v.Behind && !wasBehind:
		b.log.Warn("the job is behind its input", "lag", lag)
	case wasBehind && !v.Behind:
		b.log.Info("the job has caught up")
	case remind && v.Behind && v.Left > 0:
		b.log.Info("catching up", "lag", lag, "percent", int(100*v.Done), "left", v.Left.Round(time.Second))
	case remind && v.Blocked != nil && v.Blocked.Err == nil:
		b.log.Warn("waiting for "+v.Blocked.On, "for", time.Since(v.Blocked.Since).Round(time.Second))
	case remind && v.Phase == engine.Restoring:
		b.log.Info("restoring the checkpoint", "percent", int(100*v.Done))
	default:
		return false
	}
	return true
}

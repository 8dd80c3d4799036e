package engine

import (
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine/status"
)

func (in *intake) sample(now time.Time) status.Sample {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := status.Sample{At: now, Strained: in.filling.full}
	for _, inlet := range in.inlets {
		s.Read += inlet.fronts.read
		for _, front := range inlet.fronts.partitions {
			s.Lag += front.Lag()
		}
	}
	return s
}

// newsEvery is how often the log tells of long work.
const newsEvery = 10 * time.Second

// announce samples the run's pace, and logs when it falls behind or catches up.
func (r *run) announce(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for b, told, wasBehind := r.Board, time.Now(), false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		s := r.intake.sample(time.Now())
		b.update(func() { s.Strained = s.Strained || b.late; b.pace.Observe(s) })
		v, _ := b.glance()
		switch due := time.Since(told) >= newsEvery; {
		case v.Behind && !wasBehind:
			r.Log.Warn("the job is behind its input", "lag", s.Lag)
		case wasBehind && !v.Behind:
			r.Log.Info("the job has caught up")
		case v.Behind && due && v.Left > 0:
			r.Log.Info("catching up", "lag", s.Lag, "percent", int(100*v.Done), "left", v.Left.Round(time.Second))
		case v.Blocked != nil && v.Blocked.Err == nil && due:
			r.Log.Warn("waiting for "+v.Blocked.On, "for", time.Since(v.Blocked.Since).Round(time.Second))
		case v.Phase == Restoring && due:
			r.Log.Info("restoring the checkpoint", "percent", int(100*v.Done))
		default:
			continue
		}
		told, wasBehind = time.Now(), v.Behind
	}
}

package checkpoint

import (
	"context"
	"time"
)

// A History says which savepoints a job takes by itself: at most Count, spread
// over the last Span.
type History struct {
	Count int
	Span  time.Duration
}

// SavepointAtStart takes a savepoint before a run changes anything, so that a bad
// deploy can be undone exactly.
func (c *Checkpoint) SavepointAtStart(ctx context.Context, h History, now time.Time) error {
	newest, count, last := c.history()
	switch {
	case h.Count > 0 && (last > newest.Batch || c.Manifest().Edited):
		return c.keepAutomatic(ctx, h, now)
	case count > h.Count:
		return c.publishEdit(ctx, Savepoint{}, func(m *Manifest) { h.thin(m, now) })
	}
	return nil
}

// SavepointIfDue takes a savepoint if it is time for one. A clock that has gone back does not postpone
// it.
func (c *Checkpoint) SavepointIfDue(ctx context.Context, h History, now time.Time) error {
	newest, count, _ := c.history()
	if h.Count > 0 && (count == 0 || now.Sub(time.Unix(0, newest.Taken)).Abs() >= h.Span/time.Duration(max(h.Count-1, 1))) {
		return c.keepAutomatic(ctx, h, now)
	}
	return nil
}

// history returns the newest automatic savepoint, how many there are, and the last batch's id.
func (c *Checkpoint) history() (newest Savepoint, count int, lastBatch int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.manifest.Savepoints {
		if p.Reason == Automatic {
			newest = p
			count++
		}
	}
	return newest, count, c.manifest.Last.ID
}

func (c *Checkpoint) keepAutomatic(ctx context.Context, h History, now time.Time) error {
	current := c.Manifest()
	point := Savepoint{Name: current.NewSavepointName("auto", now), Reason: Automatic, Taken: now.UnixNano()}
	return c.publishEdit(ctx, point, func(m *Manifest) { h.thin(m, now) })
}

func (h History) thin(m *Manifest, now time.Time) {
	for points := m.SavepointsFor(Automatic); len(points) > h.Count; points = m.SavepointsFor(Automatic) {
		m.RemoveSavepoint(h.leastUseful(points, now).Name)
	}
}

// leastUseful returns the oldest savepoint if the rest cover the span without it. Otherwise it
// returns the one that followed its predecessor soonest, so a job that keeps restarting cannot push
// out the savepoints from before its trouble.
func (h History) leastUseful(points []Savepoint, now time.Time) Savepoint {
	if h.Count < 2 || now.Sub(time.Unix(0, points[1].Taken)).Abs() >= h.Span {
		return points[0]
	}
	gap := func(i int) time.Duration { return time.Duration(points[i].Taken - points[i-1].Taken).Abs() }
	soonest := 1
	for i := 2; i < len(points)-1; i++ {
		if gap(i) <= gap(soonest) {
			soonest = i
		}
	}
	return points[soonest]
}

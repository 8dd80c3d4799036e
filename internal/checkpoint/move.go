package checkpoint

import (
	"context"
	"fmt"
	"slices"
)

// A mover gives a root, the job's own or one in another store, the segments that
// it lacks. It copies each once, so savepoints go on sharing them.
type mover struct {
	from   *Job
	to     *part
	copied func(bytes int)
	names  map[string]string // of the copies
	sorted map[string]Log    // by the segments that went into each
}

func newMover(from *Job, to *part, copied func(bytes int)) *mover {
	return &mover{from: from, to: to, copied: copied, names: map[string]string{}, sorted: map[string]Log{}}
}

func (v *mover) lacks(s Segment) bool { return v.to != v.from.root || s.inShard() }

// entries moves the logs of a manifest, and has it refer to the copies.
func (v *mover) entries(ctx context.Context, m *Manifest) error {
	for name, e := range m.Entries {
		move := v.log
		if e.Layout.Kind == KeyedWindow && !e.Layout.EventTime && slices.ContainsFunc(e.Log.Segments, Segment.inShard) {
			move = v.panes
		}
		if err := move(ctx, &e.Log); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

// log holds one segment in memory at a time.
func (v *mover) log(ctx context.Context, log *Log) error {
	for i, s := range log.Segments {
		if !v.lacks(s) {
			continue
		}
		if v.names[s.Name] == "" {
			if err := v.segment(ctx, s); err != nil {
				return err
			}
		}
		log.Segments[i].Name = v.names[s.Name]
	}
	return nil
}

func (v *mover) segment(ctx context.Context, s Segment) error {
	data, err := v.from.root.readWhole(ctx, s)
	if err != nil {
		return err
	}
	twin := Segment{Name: v.to.nextSegment(), Bytes: s.Bytes}
	v.names[s.Name] = twin.Name
	defer v.copied(s.Bytes)
	return twin.eachBlob(data, func(name string, part []byte) error { return v.to.put(ctx, name, part) })
}

// panes moves a window on batch time, which is restored oldest pane first.
func (v *mover) panes(ctx context.Context, log *Log) error {
	key := fmt.Sprint(*log)
	if _, done := v.sorted[key]; !done {
		frames, err := v.from.Frames(ctx, *log)
		if err != nil {
			return err
		}
		slices.SortStableFunc(frames, ByTag)
		if v.sorted[key], err = v.to.rewrite(ctx, *log, frames); err != nil {
			return err
		}
		v.to.recent.trim()
		v.copied(log.Bytes())
	}
	*log = v.sorted[key]
	return nil
}

// rewrite writes a log that holds frames in place of all that old does.
func (p *part) rewrite(ctx context.Context, old Log, frames []Frame) (Log, error) {
	log, _, err := p.writeChange(ctx, Log{}, Change{Frames: frames, Expired: old.Expired, Keys: old.Keys})
	return log, err
}

// savepoints moves those of the job that the root lacks. They are not yet published.
func (v *mover) savepoints(ctx context.Context) (moved []Savepoint, _ error) {
	for _, p := range v.from.whole.Savepoints {
		if !v.lacks(p.Manifest) {
			continue
		}
		saved, err := v.from.Saved(ctx, p)
		if err == nil {
			err = v.entries(ctx, &saved)
		}
		if err == nil {
			p.Manifest, err = v.to.writeSaved(ctx, saved)
		}
		if err != nil {
			return nil, fmt.Errorf("savepoint %q, which `weir savepoint delete` removes: %w", p.Name, err)
		}
		moved = append(moved, p)
	}
	return moved, nil
}

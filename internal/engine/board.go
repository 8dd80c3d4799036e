package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/engine/status"
	"github.com/weirstream/weir/internal/engine/watermark"
)

// A Phase is a part of a run's life.
type Phase string

// The phases, in order.
const (
	Starting  Phase = "starting"
	Standby   Phase = "standby"
	Restoring Phase = "restoring"
	Running   Phase = "running"
	Ended     Phase = "ended"
)

// A Board is where a run shows how it is doing. Anyone may read it at any time.
// The zero value is that of a run that has not started.
type Board struct {
	mu       sync.Mutex
	run      *run
	phase    Phase
	err      error
	waits    map[*Wait]bool
	pace     status.Pace
	late     bool // the last batch was
	restored struct{ bytes, of int }
}

// A Wait is a call, with its retries, to something outside the job.
type Wait struct {
	On    string
	Since time.Time
	Err   error // of the last try
}

// A View is what a board shows at one moment.
type View struct {
	Phase Phase
	Err   error
	// Blocked is the oldest wait that has failed or is taking long, if any.
	Blocked    *Wait
	Behind     bool
	Done       float64
	Left       time.Duration
	Partitions []PartitionView
	Watermark  int64
	Holder     watermark.Partition
}

// A PartitionView is how far a partition has come.
type PartitionView struct {
	watermark.Partition
	watermark.Front
	Mark int64
}

func (b *Board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *Board) enter(phase Phase) { b.update(func() { b.phase = phase }) }

// End shows why the run is over.
func (b *Board) End(err error) { b.update(func() { b.phase, b.err, b.run = Ended, err, nil }) }

// watch shows a wait for as long as retry takes over its attempts.
func (b *Board) watch(on string, attempt func() error, retry func(func() error) error) error {
	w := &Wait{On: on, Since: time.Now()}
	b.update(func() { b.waits[w] = true })
	defer b.update(func() { delete(b.waits, w) })
	return retry(func() error {
		err := attempt()
		b.update(func() { w.Err = err })
		return err
	})
}

// blockedAfter is how long a call may take before the job counts as blocked on it.
const blockedAfter = 5 * time.Second

// View returns what the board shows now.
func (b *Board) View() View {
	v, r := b.glance()
	if r != nil {
		r.intake.view(&v)
	}
	return v
}

// glance is View without the partitions.
func (b *Board) glance() (View, *run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	v, r := View{Phase: cmp.Or(b.phase, Starting), Err: b.err}, b.run
	switch v.Phase {
	case Running:
		v.Behind, v.Done, v.Left = b.pace.Behind, b.pace.Done, b.pace.Left
	case Restoring:
		v.Done = min(float64(b.restored.bytes)/float64(max(b.restored.of, 1)), 1)
	}
	for w := range b.waits {
		if r != nil && (w.Err != nil || time.Since(w.Since) > max(blockedAfter, r.Interval)) && (v.Blocked == nil || w.Since.Before(v.Blocked.Since)) {
			v.Blocked = new(*w)
		}
	}
	return v, r
}

func (in *intake) view(v *View) {
	in.mu.Lock()
	defer in.mu.Unlock()
	marks := map[watermark.Partition]int64{}
	in.tracker.Marks(func(key watermark.Key, mark int64) {
		marks[key.Partition] = min(cmp.Or(marks[key.Partition], mark), mark)
	})
	v.Watermark, v.Holder = in.tracker.Watermark, in.tracker.Holder
	for _, inlet := range in.inlets {
		for _, name := range slices.Sorted(maps.Keys(inlet.fronts.partitions)) {
			if p := (watermark.Partition{Source: inlet.Name, Name: name}); name != "" {
				v.Partitions = append(v.Partitions, PartitionView{p, inlet.fronts.partitions[name], marks[p]})
			}
		}
	}
}

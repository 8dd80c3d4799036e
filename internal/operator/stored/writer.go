package stored

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// A Writer adds one lane's rows to an operator's tree.
type Writer struct {
	// Row is the next row, apart from its key and its value.
	Row sst.Row

	key, value codec.Writer
	rows       *lsm.Builder
	step       *engine.Step
	lane       *worker.Lane
}

// Writer returns a lane's writer. Its rows can be read once [State.Save] has been called.
func (s *State) Writer(step *engine.Step, lane *worker.Lane) *Writer {
	w := s.writers[lane.Index%len(s.writers)]
	w.step, w.lane = step, lane
	return w
}

// Key returns where to encode the key of the rows that follow.
func (w *Writer) Key() *codec.Writer {
	w.key.Bytes = w.key.Bytes[:0]
	return &w.key
}

// Value returns where to encode the value of the next row, if it has one.
func (w *Writer) Value() *codec.Writer { return &w.value }

// Add adds the row, and clears all of it but its key. An error fails the lane.
func (w *Writer) Add() {
	w.Row.Key, w.Row.Value = w.key.Bytes, w.value.Bytes
	if w.key.Err != nil || w.value.Err != nil || len(w.Row.Key)+len(w.Row.Value) > alwaysFits {
		w.lane.Fail(cmp.Or(w.key.Err, w.value.Err, checkSize(&w.Row, w.step.StateLimit())))
	}
	if w.lane.Err() == nil {
		w.lane.Fail(w.rows.Add(w.step.Context, &w.Row))
	}
	w.Row, w.value.Bytes = sst.Row{Sub: w.Row.Sub[:0]}, w.value.Bytes[:0]
}

// alwaysFits is the size of a row that no limit refuses.
const alwaysFits = 16 << 20

// checkSize refuses a row that could not be loaded within the limit, since it is loaded whole.
func checkSize(row *sst.Row, limit int) error {
	switch bytes := len(row.Key) + len(row.Value); {
	case bytes >= sst.MaxBytes:
		return fmt.Errorf("%w: it takes %d MiB, and no value may take 1,024; spread it over more keys", memory.ErrLimit, bytes>>20)
	case bytes > max(limit, alwaysFits):
		return fmt.Errorf("%w: it takes %d MiB, and all state has %d; spread it over more keys, or raise Config.StateLimit", memory.ErrLimit, bytes>>20, limit>>20)
	}
	return nil
}

// Save makes a layer of what the writers have been given.
func (s *State) Save(step *engine.Step) { s.save(step, false) }

// SaveAll is Save for writers that have been given all of the state, so that the tree's older
// layers are of no more use.
func (s *State) SaveAll(step *engine.Step) { s.save(step, true) }

func (s *State) save(step *engine.Step, all bool) {
	const worthSharing = 64 << 10
	var buffers []*sst.Buffer
	bytes := 0
	for _, w := range s.writers {
		if w.rows.Buffer.Bytes() > 0 {
			buffers, bytes = append(buffers, &w.rows.Buffer), bytes+w.rows.Buffer.Bytes()
		}
		all = all && w.rows.Layers == 0
		w.rows.Layers = 0
	}
	s.Tree.ExpectReads(!s.Complete)
	if bytes > worthSharing && s.Tree.Sorts(bytes) {
		step.Parallel(len(buffers), func(_ *worker.Lane, i int) { buffers[i].Sort() })
	}
	switch {
	case step.Failed():
	case all:
		step.Fail(s.Tree.Replace(step.Context, buffers...))
	case len(buffers) > 0:
		step.Fail(s.Tree.Add(step.Context, buffers...))
	}
}

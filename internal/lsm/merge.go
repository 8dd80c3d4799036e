package lsm

import (
	"context"
	"slices"

	"github.com/weirstream/weir/internal/lsm/sst"
)

// A merge makes one layer of several that are next to each other.
type merge struct {
	input *View
	bytes int // of the input
	// oldest says that no layer is older, so that tombstones have nothing left to hide.
	oldest bool

	done   chan struct{}
	output layer
	err    error
}

const (
	// A merge of up to inlineBytes costs less than a commit, so it is made at once, and its
	// result is stored with the batch's other small files.
	inlineBytes = 256 << 10
	// With more than mostLayers, lookups are slow, and so writers wait for merges.
	mostLayers = 48
	// mostMerges may run at once, so that a long one does not hold up the short ones.
	mostMerges = 3
)

// Tidy puts the results of finished merges in place, and starts the merges that are due. It
// returns the error of one that failed.
func (t *Tree) Tidy(ctx context.Context) error {
	for {
		wait, err := t.tidy(ctx)
		if wait == nil || err != nil {
			return err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tidy returns a channel to wait on if there are too many layers.
func (t *Tree) tidy(ctx context.Context) (wait <-chan struct{}, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		if err := t.install(); err != nil {
			return nil, err
		}
		from, until := t.nextMerge()
		if from == until || len(t.merges) >= mostMerges {
			break
		}
		if m := t.begin(from, until); m.bytes <= inlineBytes {
			t.run(ctx, m)
		} else {
			t.running.Go(func() { t.run(t.background, m) })
		}
	}
	if len(t.view.layers) > mostLayers && len(t.merges) > 0 {
		return slices.MinFunc(t.merges, func(a, b *merge) int { return a.bytes - b.bytes }).done, nil
	}
	if files := t.unstored(); files.bytes() > 2*t.packBytes() {
		return nil, pack(ctx, t.config.Segments, files)
	}
	return nil, nil
}

func (t *Tree) begin(from, until int) *merge {
	m := &merge{input: newView(t.view.layers[from:until], t.view.horizon), oldest: from == 0, done: make(chan struct{})}
	for f := range m.input.files {
		f.merge = m
		m.bytes += f.Bytes
	}
	t.merges = append(t.merges, m)
	return m
}

// run does not need the lock.
func (t *Tree) run(ctx context.Context, m *merge) {
	defer close(m.done)
	m.output, m.err = t.write(ctx, mergeLayers(ctx, m.input.layers, sst.Everything), m.bytes, m.put)
}

// put leaves out the rows that are dead, but keeps a tombstone for any that may hide an older one.
func (m *merge) put(w *sst.Writer, rows *sst.Merger) {
	switch row, horizon := &rows.Row, m.input.horizon; {
	case row.IsLive(horizon):
		w.Copy(rows)
	case !m.oldest && (row.Tag == 0 || row.Tag > horizon):
		w.Delete(rows)
	}
}

// install replaces the input of each merge that has finished with its output.
func (t *Tree) install() (err error) {
	t.merges = slices.DeleteFunc(t.merges, func(m *merge) bool {
		select {
		case <-m.done:
		default:
			return false
		}
		if m.err != nil {
			err = m.err
			return false
		}
		t.replace(m)
		return true
	})
	return err
}

// replace allows for input that has expired meanwhile.
func (t *Tree) replace(m *merge) {
	defer m.input.Release()
	output := newView([]layer{m.output}, 0)
	defer output.Release()
	if m.oldest {
		t.merged = output.Size(sst.Everything).Rows
	}
	isInput := func(l layer) bool { return l[0].merge == m }
	if at := slices.IndexFunc(t.view.layers, isInput); at >= 0 {
		layers := slices.Insert(slices.DeleteFunc(slices.Clone(t.view.layers), isInput), at, m.output)
		t.setView(withoutExpired(layers, t.view.horizon, summaryOf), t.view.horizon)
	}
}

func (l layer) isMerging() bool { return l[0].merge != nil }

package lsm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/lsm/segment"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// Config is what the trees of one checkpoint share.
type Config struct {
	Segments *segment.Store
	Indexes  *sst.Budget
	// FileBytes is the size at which a file ends, unless its layer is very large. Each is made in memory.
	FileBytes int
	// Workers is how many goroutines may write one layer.
	Workers int
}

// Each swap writes the list of files, so a layer's grow as large as MaxFileBytes before there are
// more than mostFiles.
const (
	MaxFileBytes = 64 << 20
	mostFiles    = 256
)

// A Tree holds one operator's rows. It is safe for concurrent use.
type Tree struct {
	config Config
	// background is the context of merges and downloads, which Close ends.
	background context.Context
	cancel     context.CancelFunc
	running    sync.WaitGroup

	unread bool

	mu     sync.Mutex
	view   *View
	merges []*merge
	// live is from ExpectLive. In case that is too low, merged is how many rows were left by the last
	// merge that took in the oldest layer.
	live, merged int
}

// Open returns a tree with some contents, without any I/O. The caller must close it.
func Open(config Config, contents Contents) *Tree {
	layers := make([]layer, len(contents.Layers))
	for i, files := range contents.Layers {
		for _, f := range files {
			layers[i] = append(layers[i], &file{File: sst.NewFile(f.Summary, config.Segments.Open(f.Segment), f.Offset, config.Indexes)})
		}
	}
	t := &Tree{config: config, view: newView(slices.DeleteFunc(layers, layer.isEmpty), contents.Horizon)}
	t.background, t.cancel = context.WithCancel(context.Background())
	return t
}

// Close gives up any merges, and releases the tree's files. Views of it can still be read.
func (t *Tree) Close() {
	t.cancel()
	t.running.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.merges {
		m.input.Release()
		m.output.release()
	}
	t.merges = nil
	t.setView(nil, t.view.horizon)
}

func (l layer) isEmpty() bool { return len(l) == 0 }

func (l layer) release() {
	for _, f := range l {
		f.release()
	}
}

// View returns the tree as it stands. The caller must release it.
func (t *Tree) View() *View {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view.Retain()
}

// setView needs the lock.
func (t *Tree) setView(layers []layer, horizon int64) {
	old := t.view
	t.view = newView(layers, horizon)
	old.Release()
}

// Size returns that of all the tree's files.
func (t *Tree) Size() Size {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view.Size(sst.Everything)
}

// Horizon returns the time up to which rows have expired.
func (t *Tree) Horizon() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view.horizon
}

// Expire moves the horizon on, unless it is further already.
func (t *Tree) Expire(horizon int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if horizon > t.view.horizon {
		t.setView(withoutExpired(t.view.layers, horizon, summaryOf), horizon)
	}
}

func summaryOf(f *file) *sst.Summary { return &f.Summary }

// ExpectReads says whether rows are likely to be read before they are merged, as they are at first.
// It must not be called while rows are being added.
func (t *Tree) ExpectReads(likely bool) { t.unread = !likely }

// Sorts reports whether a layer of so many bytes is sorted as it is added. If it is, the caller
// may sort the buffers first. Otherwise that is left to the first reader, which must hold it all.
func (t *Tree) Sorts(bytes int) bool {
	const cheapBytes = 4 << 10
	return !t.unread || bytes < cheapBytes || bytes > t.config.FileBytes/4
}

// parallelBytes is how many bytes of rows are worth a file and a goroutine of their own.
const parallelBytes = 64 << 10

// Add makes a layer of the rows in some buffers, and empties them. If merges have fallen far
// behind, it waits for them.
func (t *Tree) Add(ctx context.Context, buffers ...*sst.Buffer) error {
	added, err := t.writeLayer(ctx, buffers)
	if len(added) == 0 || err != nil {
		return err
	}
	t.push(added)
	return t.Tidy(ctx)
}

// Replace is Add for rows that take the place of all that the tree has, which then needs no merge.
func (t *Tree) Replace(ctx context.Context, buffers ...*sst.Buffer) error {
	added, err := t.writeLayer(ctx, buffers)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.setView(slices.DeleteFunc([]layer{added}, layer.isEmpty), t.view.horizon)
	}
	return err
}

func (t *Tree) writeLayer(ctx context.Context, buffers []*sst.Buffer) (layer, error) {
	bytes := 0
	for _, b := range buffers {
		bytes += b.Bytes()
		defer b.Reset()
	}
	if bytes == 0 {
		return nil, nil
	}
	if !t.Sorts(bytes) {
		return layer{{File: sst.Unsorted(t.config.Indexes, buffers)}}, nil
	}
	for _, b := range buffers {
		b.Sort()
	}
	largest := slices.MaxFunc(buffers, func(a, b *sst.Buffer) int { return a.Bytes() - b.Bytes() })
	spans := largest.Split(min(bytes/parallelBytes, t.config.Workers))
	parts := make([]layer, len(spans))
	write := func(i int) (err error) {
		var sequences []sst.Blocks
		for _, b := range buffers {
			sequences = append(sequences, b.Blocks(spans[i]))
		}
		parts[i], err = t.write(ctx, sst.Merge(spans[i], sequences), bytes/len(spans), (*sst.Writer).Copy)
		return err
	}
	var others errgroup.Group
	for i := 1; i < len(spans); i++ {
		others.Go(func() error { return write(i) })
	}
	err := write(0)
	if othersErr := others.Wait(); err != nil || othersErr != nil {
		slices.Concat(parts...).release()
		return nil, cmp.Or(err, othersErr)
	}
	return slices.Concat(parts...), nil
}

// write makes files of about so many bytes of rows in all. Put adds a row to a file, or leaves it out.
func (t *Tree) write(ctx context.Context, rows *sst.Merger, bytes int, put func(*sst.Writer, *sst.Merger)) (files layer, err error) {
	var w sst.Writer
	fileBytes := max(t.config.FileBytes, min(bytes/mostFiles, MaxFileBytes))
	for more := rows.Next(); more && err == nil; {
		w.Expect(min(bytes, fileBytes))
		for ; more && w.Bytes() < fileBytes; more = rows.Next() {
			put(&w, rows)
		}
		if w.Bytes() > 0 {
			bytes = max(bytes-w.Bytes(), 0)
			files = append(files, &file{File: w.Finish(t.config.Indexes)})
			if last := files[len(files)-1:]; last.bytes() >= t.packBytes() {
				err = pack(ctx, t.config.Segments, last)
			}
		}
	}
	if err = cmp.Or(err, rows.Err()); err != nil {
		files.release()
		return nil, err
	}
	return files, nil
}

// push adds the newest layer. If it is large and only continues the one before, as rows that
// come in order do, the two become one, and need no merge.
func (t *Tree) push(added layer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	layers := slices.Clone(t.view.layers)
	if n := len(layers) - 1; n >= 0 && added.bytes() >= t.config.FileBytes/2 && layers[n].isContinuedBy(added) {
		layers[n] = slices.Concat(layers[n], added)
	} else {
		layers = append(layers, added)
	}
	t.setView(layers, t.view.horizon)
}

func (l layer) isContinuedBy(next layer) bool {
	return !l.isMerging() && l[len(l)-1].Last.Compare(next[0].First) < 0
}

// Warm starts to download the tree's files to the local disk, newest first.
func (t *Tree) Warm() {
	view := t.View()
	var remote []*segment.Segment
	for f := range view.files {
		if segment, _ := f.Place(); segment.IsRemote() {
			remote = append(remote, segment)
		}
	}
	t.running.Go(func() {
		defer view.Release()
		var group errgroup.Group
		group.SetLimit(4) // The rest of the store's connections are left to the batches.
		for _, segment := range slices.Backward(remote) {
			group.Go(func() error { return segment.Warm(t.background) })
		}
		_ = group.Wait() // Whatever needs the file meets the error again.
	})
}

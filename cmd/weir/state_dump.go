package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// A dump is a table that may be too large for memory. It sorts the text of its rows in a tree on
// the local disk, where rows with no key are in the order of their sub-keys.
type dump struct {
	table  *table  // It has the columns, and no rows.
	layout *layout // It is nil for JSON.
	tree   *lsm.Tree
	rows   *lsm.Builder
	added  uint64
	cells  codec.Writer
}

func newDump(scratch lsm.Config, t *table, asJSON bool) *dump {
	d := &dump{table: t, tree: lsm.Open(scratch, lsm.Contents{})}
	d.rows = d.tree.NewBuilder()
	if !asJSON {
		d.layout = newLayout(t.columns, false)
	}
	return d
}

// close may be called on nil.
func (d *dump) close() {
	if d != nil {
		d.tree.Close()
	}
}

// add is an [emitter]. Rows with the same order stay as they came.
func (d *dump) add(ctx context.Context, order []byte, row []any) error {
	d.cells.Bytes = d.cells.Bytes[:0]
	if d.layout == nil {
		d.cells.Text(d.table.object(row))
	} else {
		for _, cell := range d.layout.fit(row) {
			d.cells.Text(cell)
		}
	}
	d.added++
	return d.rows.Add(ctx, &sst.Row{Sub: binary.BigEndian.AppendUint64(order, d.added), Value: d.cells.Bytes})
}

func (d *dump) print(ctx context.Context, to io.Writer) error {
	if err := d.rows.Flush(ctx); err != nil {
		return err
	}
	view, out := d.tree.View(), bufio.NewWriterSize(to, 64<<10)
	defer view.Release()
	if d.layout != nil {
		_, _ = out.WriteString(d.layout.heading()) // Any later call gives the error.
	}
	err := view.Scan(ctx, sst.Everything, func(row *sst.Row) error {
		_, err := out.WriteString(d.line(row.Value))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func (d *dump) line(stored []byte) string {
	var cells []string
	for r := (codec.Reader{Bytes: stored}); r.More(); {
		cells = append(cells, string(r.Blob()))
	}
	if d.layout == nil {
		return cells[0] + "\n"
	}
	return d.layout.line(cells)
}

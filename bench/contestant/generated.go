package main

import (
	"context"
	"time"

	"github.com/weirstream/weir/bench/internal/keyspace"
	"github.com/weirstream/weir/stream"
)

const generatedPartition = "records"

// generated is a source of a key space's records, whose offsets are their indexes. It goes on from
// the checkpoint's offset.
type generated struct {
	space   keyspace.Space
	records int
	// rate is how many records arrive each second from start. At zero, all are there at once.
	rate  int
	start time.Time
}

// arrived returns how many of this run's records can be read by now.
func (g generated) arrived() int {
	if g.rate == 0 {
		return g.records
	}
	return min(g.records, int(time.Since(g.start).Seconds()*float64(g.rate)))
}

func (g generated) Read(ctx context.Context, feed *stream.Feed[string]) (err error) {
	from := int(feed.Positions()[generatedPartition].Offset)
	pulse := time.Tick(10 * time.Millisecond)
	for at := from; at < from+g.records && err == nil && ctx.Err() == nil; <-pulse {
		end := from + g.arrived()
		feed.Ends(map[string]int64{generatedPartition: int64(end)})
		err = g.emit(feed, at, end)
		at = end
	}
	return err
}

func (g generated) Replay(_ context.Context, ranges []stream.Range, feed *stream.Feed[string]) error {
	for _, r := range ranges {
		if err := g.emit(feed, int(r.From.Offset), int(r.Until.Offset)); err != nil {
			return err
		}
	}
	return nil
}

func (g generated) emit(feed *stream.Feed[string], from, until int) error {
	step := blockSize / g.space.Width()
	for ; from < until; from += step {
		if err := feed.EmitBlock(g.block(from, min(from+step, until))); err != nil {
			return err
		}
	}
	return nil
}

// block leaves the making of its records to a worker. They share one string, as a file's lines do.
func (g generated) block(from, until int) stream.Block[string] {
	width := g.space.Width()
	return stream.Block[string]{
		Range: stream.Range{Partition: generatedPartition, From: stream.Position{Offset: int64(from)}, Until: stream.Position{Offset: int64(until)}},
		Size:  (until - from) * width,
		Decode: func(chunk []string, emit func([]string)) error {
			for text := g.text(from, until); text != ""; text = text[width:] {
				if len(chunk) == cap(chunk) {
					emit(chunk)
					chunk = chunk[:0]
				}
				chunk = append(chunk, text[:width])
			}
			emit(chunk)
			return nil
		},
	}
}

// text returns the keys of at most a block of records, end to end.
func (g generated) text(from, until int) string {
	text := make([]byte, 0, blockSize)
	for i := from; i < until; i++ {
		text = g.space.AppendKey(text, g.space.Number(i))
	}
	return string(text)
}

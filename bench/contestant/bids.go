package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/weirstream/weir/bench/internal/nexmark"
	"github.com/weirstream/weir/stream"
)

const bidSize = int(unsafe.Sizeof(nexmark.Bid{}))

// bids is a source that replays bids from memory, as fast as the job takes them.
type bids []nexmark.Bid

func (b bids) Read(_ context.Context, feed *stream.Feed[nexmark.Bid]) error {
	for block := range slices.Chunk(b, blockSize/bidSize) {
		if err := feed.EmitBlock(stream.Block[nexmark.Bid]{Size: len(block) * bidSize, Decode: block.decode}); err != nil {
			return err
		}
	}
	return nil
}

func (b bids) decode(scratch []nexmark.Bid, emit func([]nexmark.Bid)) error {
	for chunk := range slices.Chunk(b, cap(scratch)) {
		emit(chunk)
	}
	return nil
}

func bidTime(b nexmark.Bid) time.Time { return time.UnixMilli(b.At) }

// bidFiles holds the files that have been loaded, so that only one pass reads each.
var bidFiles = map[string]bids{}

func loadBids(path string) (_ bids, err error) {
	if bidFiles[path] == nil {
		bidFiles[path], err = readBids(path)
	}
	return bidFiles[path], err
}

func readBids(path string) (all bids, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		bid, err := nexmark.Parse(lines.Text())
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, len(all)+1, err)
		}
		all = append(all, bid)
	}
	return all, lines.Err()
}

func refuseLate(_ context.Context, late stream.Batch[nexmark.Bid]) error {
	if len(late.Records) > 0 {
		return stream.Permanent(errors.New("a bid came late; raise lateness="))
	}
	return nil
}

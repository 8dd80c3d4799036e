package main

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/lsm/sst"
)

// This file turns the stored rows of each kind of entry into the rows of a table.

// savesRecords reports whether a source has ever used its write-ahead log.
func savesRecords(source *checkpoint.Entry) bool { return source.LatestTag() > 0 }

func (c contents) newTable() *table {
	switch c.Layout.Kind {
	case checkpoint.KeyedState:
		return newTable("key", "ttl_start", "timer", "value")
	case checkpoint.KeyedWindow:
		return newTable("pane_end", "key", "value")
	case checkpoint.Sessions:
		return newTable("key", "start", "end", "value")
	case checkpoint.Join:
		return newTable("key", "side", "until", "matched", "value")
	case checkpoint.RecordWindow:
		return newTable("pane_end", "record")
	case checkpoint.WaitingRoom:
		return newTable("event_time", "record")
	case checkpoint.EventClock:
		return newTable("source", "partition", "event_time")
	}
	return newTable("partition", "offset", "record") // These are what `weir skip` takes.
}

// noun names what an entry with no keys holds.
func (c contents) noun() string {
	if c.Layout.Kind == checkpoint.EventClock {
		return "event times"
	}
	return "records"
}

// keyRows returns a function that emits a stored row if its key is wanted. The order is by pane, and
// then by key.
func (c contents) keyRows(wanted func(key any) bool, emit emitter) func(*sst.Row) error {
	return func(row *sst.Row) error {
		key, err := decode(c.Layout.Key, string(row.Key))
		if err != nil || !wanted(key) {
			return err
		}
		cells, err := c.keyCells(row, key)
		if err != nil {
			return err
		}
		return emit(appendKeyOrder(c.paneOrder(row), c.Layout.Key, key), cells...)
	}
}

func (c contents) paneOrder(row *sst.Row) []byte {
	order := make([]byte, 0, 32+len(row.Key))
	if c.Layout.Kind != checkpoint.KeyedWindow {
		return order
	}
	return appendIntOrder(order, row.Tag)
}

func (c contents) keyCells(row *sst.Row, key any) (_ []any, err error) {
	var value any
	if len(row.Value) > 0 { // Otherwise the key has only a timer.
		if value, err = decode(c.Layout.Value, string(row.Value)); err != nil {
			return nil, err
		}
	}
	switch c.Layout.Kind {
	case checkpoint.KeyedWindow:
		return []any{timeCell(row.Tag), key, value}, nil
	case checkpoint.Sessions:
		_, start, err := checkpoint.ParseItem(row.Sub)
		return []any{key, time.Unix(0, start), time.Unix(0, row.Timer), value}, err
	case checkpoint.Join:
		return c.joinCells(row, key, value)
	}
	if row.Touched != 0 && row.Touched <= c.Rows.Horizon { // The timer has outlasted the value.
		return []any{key, nil, timeCell(row.Timer), nil}, nil
	}
	return []any{key, timeCell(row.Touched), timeCell(row.Timer), value}, nil
}

// joinCells is given a struct of Left, Right and Matched, from which any that is zero is left out.
// Only a value on the left records whether it has been matched.
func (c contents) joinCells(row *sst.Row, key, value any) ([]any, error) {
	fields, _ := value.(map[string]any)
	field := func(name string) any {
		if stored, found := fields[name]; found {
			return stored
		}
		return zeroOf(c.Layout.Value, "."+name)
	}
	side, _, err := checkpoint.ParseItem(row.Sub)
	if side == 0 {
		return []any{key, "left", timeCell(row.Touched), field("Matched"), field("Left")}, err
	}
	return []any{key, "right", timeCell(row.Touched), nil, field("Right")}, err
}

// records emits each of the records in a stored row.
func (c contents) records(row *sst.Row, emit emitter) error {
	raw, r := c.Layout.Value.Raw(), codec.Reader{Bytes: row.Value}
	for offset := 0; r.More(); offset++ {
		record, err := decode(c.Layout.Value, raw.Read(&r))
		if err = cmp.Or(r.Err, err); err == nil {
			err = c.record(row.Tag, offset, record, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record keeps the order of arrival, except that waiting records go by their times.
func (c contents) record(tag int64, offset int, record any, emit emitter) error {
	switch c.Layout.Kind {
	case checkpoint.RecordWindow:
		return emit(nil, timeCell(tag), record)
	case checkpoint.WaitingRoom:
		return c.waitingRecord(record, emit)
	}
	return emit(nil, checkpoint.SavedBlock(tag), offset, record)
}

// waitingRecord is given a struct of At and Record. One that the watermark has passed is stored
// until the end of its second, but no longer waits.
func (c contents) waitingRecord(stamped any, emit emitter) error {
	fields, _ := stamped.(map[string]any)
	at, _ := fields["At"].(int64)
	if positive, ok := fields["At"].(uint64); ok {
		at = int64(positive)
	}
	if at < c.watermark {
		return nil
	}
	return emit(appendIntOrder(nil, at), time.Unix(0, at), fields["Record"])
}

func (c contents) eventTimes(emit emitter) error {
	for _, source := range slices.Sorted(maps.Keys(c.EventTimes)) {
		times := c.EventTimes[source]
		for _, partition := range slices.SortedFunc(maps.Keys(times), comparePartitions) {
			if err := emit(nil, source, partition, timeCell(times[partition])); err != nil {
				return err
			}
		}
	}
	return nil
}

package main

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/checkpoint"
)

// A subject is one thing that a manifest records about an entry, or about the job if name is empty.
type subject struct{ name, item string }

// A fact is what a manifest records for a subject. The detail is shown only if the values are
// equal.
type fact struct {
	value  any
	detail string
}

type facts map[subject]fact

func newChanges() *table {
	return &table{columns: []string{"name", "item", "before", "after"}, keepEmpty: true}
}

// differences lists what two manifests disagree on.
func differences(before, after *checkpoint.Manifest) *table {
	was, is := factsOf(before), factsOf(after)
	all := maps.Clone(was)
	maps.Copy(all, is)
	t := newChanges()
	for _, s := range slices.SortedFunc(maps.Keys(all), compareSubjects) {
		switch old, now := was[s], is[s]; {
		case old.value != now.value:
			t.add(cmp.Or(s.name, "(job)"), s.item, old.value, now.value)
		case old != now:
			t.add(cmp.Or(s.name, "(job)"), s.item, old.inFull(), now.inFull())
		}
	}
	return t
}

func (f fact) inFull() string { return fmt.Sprintf("%s (%s)", show(f.value), f.detail) }

func compareSubjects(a, b subject) int {
	return cmp.Or(cmp.Compare(a.name, b.name), comparePartitions(a.item, b.item))
}

// comparePartitions puts topic/2 before topic/10.
func comparePartitions(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

func factsOf(m *checkpoint.Manifest) facts {
	f := facts{
		{"", "last batch"}: {value: m.Last.ID},
		{"", "batch time"}: {value: timeCell(m.Last.Time)},
		{"", "runs as"}:    {runsAs(m.Sharding.Count), "generation " + m.Sharding.Generation},
	}
	if m.Intent != nil {
		f[subject{"", "unfinished batch"}] = fact{value: m.Intent.Stamp.ID}
	}
	if len(m.Drops) > 0 {
		f[subject{"", "drops deployed"}] = fact{value: list(m.Drops, "")}
	}
	for name, e := range m.Entries {
		switch e.Layout.Kind {
		case checkpoint.Source:
			f.addSource(name, e)
		case checkpoint.Sink:
			f[subject{name, "ledger"}] = fact{ledgerState(e), e.Base}
		case checkpoint.EventClock:
			f[subject{name, string(e.Layout.Kind)}] = fact{count(timedPartitions(e), "partition"), versionOf(e)}
		default:
			f[subject{name, string(e.Layout.Kind)}] = fact{count(e.Memo.Keys, unitOf(e)) + ", " + size(e.Bytes()).String(), versionOf(e)}
		}
	}
	return f
}

func (f facts) addSource(name string, e *checkpoint.Entry) {
	for partition, at := range e.Positions {
		f[subject{name, partition}] = fact{at.Offset, at.Mark}
	}
	for _, skip := range e.Skips {
		f[subject{name, skip.Partition + " " + inclusive(skip)}] = fact{value: "skip"}
	}
	if e.HasRows() {
		f[subject{name, "saved records"}] = fact{size(e.Bytes()), versionOf(e)}
	}
}

func inclusive(skip checkpoint.Skip) string {
	if skip.Until == skip.From+1 {
		return fmt.Sprintf("offset %d", skip.From)
	}
	return fmt.Sprintf("offsets %d-%d", skip.From, skip.Until-1)
}

func unitOf(e *checkpoint.Entry) string {
	if e.Layout.Key == nil {
		return "record"
	}
	return "key"
}

// versionOf returns a checksum that tells apart two states of the same size.
func versionOf(e *checkpoint.Entry) string {
	return fmt.Sprintf("version %08x", crc32.ChecksumIEEE(fmt.Append(nil, e.Layout, e.Rows, e.Unsorted, e.EventTimes)))
}

func ledgerState(sink *checkpoint.Entry) string {
	switch {
	case sink.HasLedger:
		return "in use"
	case sink.Base != "":
		return "reset"
	}
	return "unused"
}

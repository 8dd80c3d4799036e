package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/shard"
)

// maxBytes limits the size of one manifest's segments, and so the number of blobs that it names.
const maxBytes = 1 << 40

// validate returns an error for a manifest that no run could have written. A checksum proves only
// that the bytes are those that were written, and the rest of the package relies on these checks.
func (m *Manifest) validate() error {
	switch {
	case m.Entries == nil:
		return errors.New("it has no table of entries")
	case m.Lease < 0:
		return fmt.Errorf("its lease is %v", m.Lease)
	}
	for name, e := range m.Entries {
		if err := e.validate(); err != nil {
			return fmt.Errorf("entry %q %w", name, err)
		}
	}
	return cmp.Or(m.Sharding.validate(), validateSegments(m))
}

func (e *Entry) validate() error {
	switch {
	case e == nil:
		return errors.New("is null")
	case e.Positions == nil:
		return errors.New("has no table of positions")
	case e.Memo.Keys < 0:
		return errors.New("has a negative size")
	}
	if w := e.Layout.Window; w != (Window{}) && min(w.Length, w.Slide) <= 0 {
		return fmt.Errorf("has a window of %v every %v", w.Length, w.Slide)
	}
	if err := e.Rows.Validate(); err != nil {
		return fmt.Errorf("is wrong: %w", err)
	}
	return nil
}

// validate accepts an index with no count, which is what a shard has after a reshard retires it.
func (s Sharding) validate() error {
	switch {
	case s.Count < 0 || s.Count > shard.Most:
		return fmt.Errorf("it has %d shards", s.Count)
	case s.Index < 0 || s.Index >= cmp.Or(s.Count, shard.Most):
		return fmt.Errorf("it is shard %d of %d", s.Index, s.Count)
	}
	return nil
}

func validateSegments(m *Manifest) error {
	room := int64(maxBytes)
	for _, s := range m.Segments() {
		switch {
		case s.Name == "" || strings.Contains(s.Name, "/"):
			return fmt.Errorf("a segment is named %q", s.Name)
		case s.Bytes <= 0:
			return fmt.Errorf("segment %q has %d bytes", s.Name, s.Bytes)
		case s.Whole && s.Bytes/2 > sst.MaxBytes:
			return fmt.Errorf("segment %q is one blob of %d bytes", s.Name, s.Bytes)
		case int64(s.Bytes) > room:
			return fmt.Errorf("segment %q, of %d bytes, takes it past the limit of 1 TiB", s.Name, s.Bytes)
		}
		room -= int64(s.Bytes)
	}
	return nil
}

func (l *Ledger) validate() error {
	for i := 1; i < len(l.Intents); i++ {
		if before, id := l.Intents[i-1].Stamp.ID, l.Intents[i].Stamp.ID; id != before+1 {
			return fmt.Errorf("batch %d follows batch %d", id, before)
		}
	}
	return nil
}

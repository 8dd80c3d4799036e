package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"
)

// ErrLedger means that a sink's ledger disagrees with the checkpoint, so that going on would either
// lose output or repeat it.
var ErrLedger = errors.New("the sink and the checkpoint disagree")

// A Ledger is what a transactional sink stores with its output. It changes at
// every batch, and when a run starts. Field names are part of the format.
type Ledger struct {
	// Identity is the checkpoint's, and Run is the run that may write.
	Identity, Run string
	// Base is a copy of [Entry.Base] for the sink.
	Base string
	// Volatile says that the job keeps no checkpoint.
	Volatile bool
	// Intents are the sink's latest batches, oldest first, with no gap.
	Intents []Intent
}

var ledgerCodec = mustCodec[Ledger]()

// LedgerKey returns the key of a sink's ledger. It is printable, and has at most 200 bytes.
func LedgerKey(job, sink string) string {
	key := url.QueryEscape(job) + "/" + url.QueryEscape(sink)
	if len(key) > 200 {
		return fmt.Sprintf("%s/%x", key[:130], sha256.Sum256([]byte(key)))
	}
	return key
}

// Encode returns the ledger as a sink stores it.
func (l *Ledger) Encode() ([]byte, error) { return encodeEnvelope(ledgerCodec, *l) }

// DecodeLedger reads what a sink has stored. Nil is a ledger with no batches.
func DecodeLedger(data []byte) (Ledger, error) {
	if data == nil {
		return Ledger{}, nil
	}
	l, err := decodeEnvelope(ledgerCodec, data, (*Ledger).validate)
	if err != nil {
		return l, disagree("its ledger %v", err)
	}
	return l, nil
}

// Last returns the last batch that the sink has, or zero.
func (l *Ledger) Last() Stamp {
	if len(l.Intents) == 0 {
		return Stamp{}
	}
	return l.Intents[len(l.Intents)-1].Stamp
}

// A ledger holds enough intents to cover what a store's failover may lose.
const (
	ledgerSpan    = 10 * time.Second
	ledgerRanges  = 512 // Each intent counts as one more range.
	ledgerAtLeast = 4
)

// With returns the ledger after one more batch.
func (l Ledger) With(intent Intent) Ledger {
	l.Intents = append(slices.Clip(l.Intents), intent)
	size := 0
	for i, older := range slices.Backward(l.Intents) {
		size++
		for _, input := range older.Inputs {
			size += len(input.Ranges)
		}
		if len(l.Intents)-i > ledgerAtLeast && (size > ledgerRanges || intent.Stamp.Time-older.Stamp.Time > int64(ledgerSpan)) {
			l.Intents = l.Intents[i+1:]
			break
		}
	}
	return l
}

// LedgerBase returns the base that a sink's ledger should have.
func (m *Manifest) LedgerBase(sink string) string { return cmp.Or(m.Entries[sink], &Entry{}).Base }

// Overrides reports whether a sink's ledger was reset after l was written.
func (m *Manifest) Overrides(sink string, l Ledger) bool {
	base := m.LedgerBase(sink)
	return base != "" && base != l.Base && !m.Entries[sink].HasLedger
}

// Ahead returns the batches that a sink has and the manifest has not committed, or an error if the
// two cannot be reconciled. The result resumes is false if the sink starts a new ledger, because it
// has none of this checkpoint's recent batches and is not expected to.
func (m *Manifest) Ahead(sink string, l Ledger) (ahead []Intent, resumes bool, err error) {
	last := l.Last()
	expected := m.Entries[sink] != nil && m.Entries[sink].HasLedger
	switch {
	case !expected && (last.ID == 0 || l.Volatile), m.Overrides(sink, l):
		return nil, false, nil
	case last.ID == 0:
		return nil, false, disagree("the checkpoint is at batch %d, but the sink has no ledger, so it has been emptied or is another one", m.Last.ID)
	case l.Identity != m.Identity:
		return nil, false, disagree("the sink has %d batches from another checkpoint, so this one has been lost or replaced", last.ID)
	case last.ID == m.Last.ID && last.Run == m.Last.Run: // Times are not compared, since a clock reset changes them.
		return nil, true, nil
	case last.ID < m.Last.ID && !expected: // The sink was not part of the job for a while.
		return nil, false, nil
	case last.ID < m.Last.ID:
		return nil, false, disagree("the checkpoint is at batch %d, but the sink has gone back to %d", m.Last.ID, last.ID)
	}
	next := slices.IndexFunc(l.Intents, func(i Intent) bool { return i.Stamp.ID == m.Last.ID+1 && i.After == m.Last.Run })
	if next < 0 || m.Edited {
		return nil, false, disagree("the sink is at batch %d, which its ledger cannot reach from the checkpoint's batch %d", last.ID, m.Last.ID)
	}
	return l.Intents[next:], true, nil
}

// Overtaken returns the error for a sink that holds the ledger found where this run expected l.
// Either another run has taken over, or the sink has lost writes.
func (l *Ledger) Overtaken(found Ledger) error {
	if found.Run != l.Run && found.Run != "" && (found.Identity != l.Identity || found.Last().ID >= l.Last().ID) {
		return ErrDeposed
	}
	return disagree("the sink had batch %d, but has gone back to %d", l.Last().ID, found.Last().ID)
}

// LongerHistory returns the longer of two sequences of batches that start at the same id. It fails unless
// that one continues the other.
func LongerHistory(a, b []Intent) ([]Intent, error) {
	if len(a) < len(b) {
		a, b = b, a
	}
	if n := len(b); n > 0 && a[n-1].Stamp != b[n-1].Stamp {
		return nil, disagree("another sink has a different batch %d", b[n-1].Stamp.ID)
	}
	return a, nil
}

func disagree(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLedger, fmt.Sprintf(format, args...))
}

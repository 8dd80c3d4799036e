package shuffle

import "github.com/weirstream/weir/internal/data/codec"

// A Subject says what a letter is about: one slot of one batch.
type Subject struct {
	Batch int64
	Slot  int
}

// A label is the key of a record, whose value is one piece of a letter:
//
//	series | batch | slot | sender | piece | pieces
type label struct {
	series string
	Subject
	sender, piece, pieces int
}

func (l label) encode() []byte {
	var w codec.Writer
	w.Text(l.series)
	for _, n := range []int64{l.Batch, int64(l.Slot), int64(l.sender), int64(l.piece), int64(l.pieces)} {
		w.Int(n)
	}
	return w.Bytes
}

func decodeLabel(key []byte) (l label, ok bool) {
	r := codec.Reader{Bytes: key}
	l = label{string(r.Blob()), Subject{r.Int(), int(r.Int())}, int(r.Int()), int(r.Int()), int(r.Int())}
	return l, r.Err == nil
}

// cut appends the records of a letter.
func (l label) cut(records []Record, inbox int, letter []byte) []Record {
	l.pieces = len(letter)/PieceSize + 1
	for l.piece = range l.pieces {
		records = append(records, Record{Inbox: inbox, Key: l.encode(), Value: letter[l.piece*PieceSize : min((l.piece+1)*PieceSize, len(letter))]})
	}
	return records
}

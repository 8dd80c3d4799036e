package shuffle

import "github.com/weirstream/weir/internal/data/codec"

// A Subject says what a message is about: one slot of one batch.
type Subject struct {
	Batch int64
	Slot  int
}

// A label is the key of a record, whose value is one fragment of a message:
//
//	series | batch | slot | sender | fragment | fragments
type label struct {
	series string
	Subject
	sender, fragment, fragments int
}

func (l label) encode() []byte {
	var w codec.Writer
	w.Text(l.series)
	for _, n := range []int64{l.Batch, int64(l.Slot), int64(l.sender), int64(l.fragment), int64(l.fragments)} {
		w.Int(n)
	}
	return w.Bytes
}

func decodeLabel(key []byte) (l label, ok bool) {
	r := codec.Reader{Bytes: key}
	l = label{string(r.Blob()), Subject{r.Int(), int(r.Int())}, int(r.Int()), int(r.Int()), int(r.Int())}
	return l, r.Err == nil
}

// cut appends the records of a message.
func (l label) cut(records []Record, inbox int, message []byte) []Record {
	l.fragments = len(message)/FragmentSize + 1
	for l.fragment = range l.fragments {
		records = append(records, Record{Inbox: inbox, Key: l.encode(), Value: message[l.fragment*FragmentSize : min((l.fragment+1)*FragmentSize, len(message))]})
	}
	return records
}

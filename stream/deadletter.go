package stream

import "github.com/weirstream/weir/internal/data/erased"

// A BadRecord is input that a source could not decode.
type BadRecord struct {
	// Partition and Offset say where it is. Input that cannot be read again may
	// give any name, such as its sender's address.
	Partition string
	Offset    int64
	// Key and Data are its bytes. Data is nil if there are none to give, as in a
	// tombstone or a line that is too long to hold.
	Key, Data []byte
	// Err says what is wrong. If the record may be dropped, it also says where, for the log.
	Err error
}

// A DeadLetter is a [BadRecord] as a job's stream carries it. Its field names are
// part of the checkpoint's format.
type DeadLetter struct {
	Source, Partition string
	Offset            int64
	Key, Data         []byte
	Cause             string
}

// TryRead is [Job.Read] with a second stream, which takes the source's bad records
// and must have a consumer. They then neither stop the job nor are dropped, and are
// output with the same guarantees as good ones.
func (j *Job) TryRead[T any](name string, source Source[T]) (records Stream[T], rejected Stream[DeadLetter]) {
	r := read(j, name, source)
	return streamOf[T](r.Node), streamOf[DeadLetter](r.KeepDeadLetters(erased.TypeOf[DeadLetter]()))
}

package stream

// CheckSaving returns an error if the job could not safely keep records that
// have no [Range]. A [Replayer] calls it before it opens input that it can read
// only once, such as a pipe, so that a refusal consumes none of it.
func (f *Feed[T]) CheckSaving() error {
	if f.inlet.Durable && f.reader.unsavable != nil {
		return f.reader.unsavable
	}
	return f.inlet.CheckSaving()
}

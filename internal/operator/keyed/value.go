package keyed

import (
	"cmp"
	"time"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/flow"
	"github.com/weirstream/weir/internal/lsm/sst"
	"github.com/weirstream/weir/internal/operator/stored"
)

// oneRow is the shape of a state that is a single value, with a TTL and a timer.
type oneRow[S any] struct {
	*settings
	values *codec.Codec[S]
}

// newValues returns a state of that shape.
func newValues[K comparable, S any](in *flow.Node, site *worker.Site) *State[K, S] {
	codecs := stored.NewCodecs[K, S](in.Graph, site)
	s := newState[K, S](in, site, codecs.Keys, codecs.Layout(checkpoint.KeyedState))
	s.values, s.shape = codecs.Values, &oneRow[S]{&s.settings, codecs.Values}
	return s
}

func (o *oneRow[S]) load(c *cell[S], t *times, row *sst.Row, horizon int64) (err error) {
	*t = times{row.Touched, row.Timer}
	if expired := row.Touched != 0 && row.Touched <= horizon; len(row.Value) > 0 && !expired { // A timer outlasts the value.
		c.exists = true
		c.value, err = stored.Decode(o.values, row.Value)
	}
	return err
}

func (o *oneRow[S]) write(out *stored.Writer, c *cell[S], t times, _ bool) {
	if c.exists {
		o.values.Write(out.Value(), c.value)
	}
	live := c.exists || t.timer != 0
	if live && t != (times{}) {
		out.Row.Touched, out.Row.Timer, out.Row.Wake = t.touched, t.timer, o.wake(t, c.exists)
	}
	if live || c.stored {
		out.Add()
	}
	c.stored = live
}

// wake returns when a cold key must be looked at. A value that nothing watches needs no wake, since
// it expires by the tree's horizon.
func (s *settings) wake(t times, hasValue bool) int64 {
	return s.notYetWoken(s.deadline(t, hasValue && s.lifetime.Watched))
}

func (o *oneRow[S]) settle(value *S) { *value = o.values.Clone(*value) }

// respan starts a TTL that was not running. With no TTL now, it drops the time when one began.
func (o *oneRow[S]) respan(_ *cell[S], t times, _ time.Duration, ttlStart int64) times {
	if o.ttl == 0 {
		return times{timer: t.timer}
	}
	return times{cmp.Or(t.touched, ttlStart), t.timer}
}

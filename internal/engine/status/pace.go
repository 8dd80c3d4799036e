package status

import "time"

// A Sample is a look at a job's input. Amounts are in its sources' offsets.
type Sample struct {
	At        time.Time
	Read, Lag int64
	// Strained says that sources are kept waiting, or that batches are late.
	Strained bool
}

// A Pace judges whether a job keeps up with its input, from samples that come about
// a second apart. The zero value is ready.
type Pace struct {
	// Behind is set once two samples in a row show the job behind, and stays set until
	// one shows it well clear.
	Behind bool
	// Done is the share of the greatest lag that has gone, and Left how long the
	// rest will take. Left is zero if the lag is not shrinking.
	Done float64
	Left time.Duration

	last      Sample
	wasBehind bool
	peak      int64
	gain      float64 // the fall of the lag in a second, smoothed
}

// Observe takes the next sample.
func (p *Pace) Observe(s Sample) {
	last, seconds := p.last, s.At.Sub(p.last.At).Seconds()
	p.last = s
	if last.At.IsZero() || seconds <= 0 {
		return
	}
	tolerance := 2.0 // seconds of reading
	if p.Behind {
		tolerance = 0.5
	}
	// Lag with no reading and no strain is a transaction that is still open.
	rate := float64(s.Read-last.Read) / seconds
	behind := s.Strained || rate > 0 && float64(s.Lag) > tolerance*rate
	p.Behind, p.wasBehind = behind && (p.Behind || p.wasBehind), behind
	if !behind {
		p.Done, p.Left, p.peak, p.gain = 0, 0, 0, 0
		return
	}
	gain := float64(last.Lag-s.Lag) / seconds
	if p.gain > 0 {
		gain = 0.7*p.gain + 0.3*gain
	}
	p.gain, p.peak, p.Left = gain, max(p.peak, last.Lag, s.Lag), 0
	p.Done = float64(p.peak-s.Lag) / float64(max(p.peak, 1))
	if gain > 0 {
		p.Left = time.Duration(min(float64(s.Lag)/gain, 1e9) * float64(time.Second))
	}
}

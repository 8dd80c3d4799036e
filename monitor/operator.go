package monitor

import "github.com/weirstream/weir/stream"

// An operator is a step of the pipeline, with its counts for the run and its size now.
type operator struct {
	Kind     string  `json:"kind"`
	Name     string  `json:"name"`
	Place    string  `json:"place"`
	Inputs   []input `json:"inputs"`
	In       int     `json:"in"`
	Out      int     `json:"out"`
	Rejected int     `json:"rejected"`
	Losses   int     `json:"losses"`
	Keys     int     `json:"keys"`
	Bytes    int     `json:"bytes"`
}

type input struct {
	From   int    `json:"from"`
	Outlet string `json:"outlet"`
}

func operatorsOf(job Job) []operator {
	all := []operator{}
	for _, op := range job.Operators() {
		inputs := []input{}
		for _, in := range op.Inputs {
			inputs = append(inputs, input(in))
		}
		all = append(all, operator{Kind: op.Kind, Name: op.Name, Place: op.Place, Inputs: inputs})
	}
	return all
}

func (o *operator) add(did stream.OperatorReport) {
	o.In += did.In
	o.Out += did.Out
	o.Rejected += did.Rejected
	o.Losses += did.Losses
	o.Keys, o.Bytes = did.Keys, did.Bytes
}

func (o *operator) isSource() bool { return o.Kind == "Read" }

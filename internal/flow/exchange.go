package flow

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/data/codec"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/worker"
	"github.com/weirstream/weir/internal/shard"
)

// A Placement says which shards of a job have a node's records. Its values are
// part of a graph's signature.
type Placement int

// The placements.
const (
	Anywhere   Placement = iota
	WithOwner            // Each pair is on the shard that owns its key.
	WithLeader           // All records are on the leading shard.
)

// Place sets the node's placement, and returns the node.
func (n *Node) Place(p Placement) *Node {
	n.Placement = p
	return n
}

// IsPlaced reports whether the node's records have a placement. In a job that is one
// process they have all three.
func (n *Node) IsPlaced(p Placement) bool { return n.Graph.Shard.Alone() || n.Placement == p }

// IsHere reports whether this shard may have some of the node's records.
func (n *Node) IsHere() bool { return n.Placement != WithLeader || n.Graph.Shard.Leads() }

// ToOwners returns the node's pairs, each on the shard that owns its key.
func (n *Node) ToOwners(site *worker.Site) *Node {
	if n.IsPlaced(WithOwner) {
		return n
	}
	g, pair := n.Graph, n.Type.Reflect()
	keys, values := g.wireCodec(site, codec.OfKey, pair.Field(0).Type), g.wireCodec(site, codec.Of, pair.Field(1).Type)
	write := func(w *codec.Writer, pair reflect.Value) (shard int) {
		keys.Write(w, pair.Field(0))
		shard = g.Shard.OfKey(w.Bytes)
		values.Write(w, pair.Field(1))
		return shard
	}
	read := func(r *codec.Reader, pair reflect.Value) {
		keys.Read(r, pair.Field(0))
		values.Read(r, pair.Field(1))
	}
	return n.exchange(site, &exchange{to: WithOwner, write: write, read: read}, keys.Schema, values.Schema)
}

// ToLeader returns all of the node's records on the leading shard.
func (n *Node) ToLeader(site *worker.Site) *Node {
	if n.IsPlaced(WithLeader) {
		return n
	}
	c := n.Graph.wireCodec(site, codec.Of, n.Type.Reflect())
	write := func(w *codec.Writer, record reflect.Value) (shard int) {
		c.Write(w, record)
		return 0
	}
	return n.exchange(site, &exchange{to: WithLeader, write: write, read: c.Read}, c.Schema)
}

// wireCodec reports a type that has no codec as a mistake, so the job never runs.
func (g *Graph) wireCodec(site *worker.Site, find func(reflect.Type) (*codec.Untyped, error), t reflect.Type) *codec.Untyped {
	c, err := find(t)
	if err != nil {
		g.Refusef(site, "its records cannot pass between shards: %w", err)
	}
	return c
}

// An exchange carries each batch of a node between the shards of a job. Each
// sender's records keep their order, and those of a union's earlier branch come
// first. Event times are left behind.
type exchange struct {
	to Placement
	// write encodes a record into an empty writer, and returns its shard.
	write func(*codec.Writer, reflect.Value) (shard int)
	read  func(*codec.Reader, reflect.Value)
}

// A message is a list of sections, each written as its branch and then a blob.
type section struct {
	branch  int
	records []byte
}

func (n *Node) exchange(site *worker.Site, e *exchange, schemas ...codec.Schema) *Node {
	g, input, result := n.Graph, n.Collect(site), n.StageOutput(site, n.Type).Place(e.to)
	index := len(g.Exchanges)
	g.Exchanges = append(g.Exchanges, fmt.Sprint(site.Operator, e.to, schemas))
	result.Finish(func(step *engine.Step) {
		sections, err := sectionsOf(step.Exchange(index, e.encode(step, g.Shard, input), result.IsHere()))
		step.Fail(err)
		step.Parallel(len(sections), func(lane *worker.Lane, i int) {
			lane.Fail(Decode(sections[i].records, result.Type, e.read, result.Emitter(lane)))
		})
	})
	return result
}

// encode empties a buffer into a message for each shard that expects one.
func (e *exchange) encode(step *engine.Step, own shard.Shard, input *Buffer) map[int][]byte {
	var tasks [][]page
	pages := input.sorted(step)
	for from, until := range Runs(pages, func(p *page) int { return p.order.Branch }) {
		tasks = slices.AppendSeq(tasks, slices.Chunk(pages[from:until], 2*TaskSize/pageSize))
	}
	encoded := make([][][]byte, len(tasks)) // by task and shard
	step.Parallel(len(tasks), func(lane *worker.Lane, i int) { encoded[i] = e.encodePages(lane, tasks[i], own.Count) })
	input.Clear(step)

	messages := map[int][]byte{0: nil, own.Index: nil}
	for shard := 0; e.to == WithOwner && shard < own.Count; shard++ {
		messages[shard] = nil
	}
	for i, byShard := range encoded {
		for shard, records := range byShard {
			if len(records) > 0 {
				messages[shard] = section{tasks[i][0].order.Branch, records}.appendTo(messages[shard])
			}
		}
	}
	return messages
}

func (e *exchange) encodePages(lane *worker.Lane, pages []page, shards int) [][]byte {
	var w codec.Writer
	byShard := make([][]byte, shards)
	for _, p := range pages {
		records := p.records.Reflect()
		for i := range records.Len() {
			w.Bytes = w.Bytes[:0]
			to := &byShard[e.write(&w, records.Index(i))]
			*to = append(*to, w.Bytes...)
		}
	}
	lane.Fail(w.Err)
	return byShard
}

func (s section) appendTo(message []byte) []byte {
	w := codec.Writer{Bytes: message}
	w.Uint(uint64(s.branch))
	w.Blob(s.records)
	return w.Bytes
}

// sectionsOf returns the sections of messages in the order of their records.
func sectionsOf(messages [][]byte) (sections []section, _ error) {
	for _, message := range messages {
		r := codec.Reader{Bytes: message}
		for r.More() {
			sections = append(sections, section{int(r.Uint()), r.Blob()})
		}
		if r.Err != nil {
			return nil, r.Err
		}
	}
	slices.SortStableFunc(sections, func(a, b section) int { return a.branch - b.branch })
	return sections, nil
}

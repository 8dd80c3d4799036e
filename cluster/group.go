package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/internal/checkpoint"
	"github.com/weirstream/weir/internal/connector/kafkawire"
	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

// A group is this process's membership of the job's consumer group, in which a
// partition of the shuffle stands for a shard. It decides only who should run a
// shard. The shard's checkpoint is what keeps two from doing so.
type group struct {
	*Job
	protocol    string
	claim       atomic.Pointer[claim]
	assignments chan assignment
}

// An assignment is this process's shards, for as long as its generation lasts.
type assignment struct {
	generation context.Context
	shards     []int
}

// newGroup names the protocol for the code and the checkpoint, so the broker
// itself turns away a process that has others.
func newGroup(j *Job) *group {
	return &group{Job: j, protocol: fmt.Sprintf("weir-%s-%s", j.member.Signature(), j.identity), assignments: make(chan assignment)}
}

// ProtocolName, UserData and AssignGroups make a group a [kafkago.GroupBalancer].
func (g *group) ProtocolName() string { return g.protocol }

func (g *group) UserData() ([]byte, error) { return json.Marshal(g.claim.Load()) }

func (g *group) AssignGroups(members []kafkago.GroupMember, _ []kafkago.Partition) kafkago.GroupMemberAssignments {
	claims, all := map[string]claim{}, kafkago.GroupMemberAssignments{}
	for _, m := range members {
		var c claim
		_ = json.Unmarshal(m.UserData, &c) // or else it claims nothing
		claims[m.ID] = c
	}
	for id, shards := range assign(claims, g.cluster.Shards) {
		all[id] = map[string][]int{g.topic.Name: shards}
	}
	return all
}

// beat is the time between heartbeats, by which a member learns of a rebalance.
func (g *group) beat() time.Duration { return min(g.cluster.SessionTimeout/4, 500*time.Millisecond) }

// belong keeps the process in the group whenever it can reach the store, until ctx
// ends or the group refuses it.
func (g *group) belong(ctx context.Context) error {
	for ctx.Err() == nil {
		if !g.storeAnswers(ctx) {
			_ = retry.Pause(ctx, g.beat()) // the loop's condition sees to ctx
			continue
		}
		reachable, cancel := context.WithCancel(ctx)
		go g.watchStore(reachable, cancel)
		err := g.attend(reachable)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// storeAnswers counts a checkpoint that is gone as an answer. The process then
// starts its shards, which end the job with that error.
func (g *group) storeAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, g.cluster.SessionTimeout)
	defer cancel()
	_, err := g.config.Checkpoint.Head(ctx, g.name)
	return err == nil || errors.Is(err, state.ErrNotFound)
}

func (g *group) watchStore(ctx context.Context, leave func()) {
	silence := time.AfterFunc(g.cluster.SessionTimeout, func() {
		g.log.Warn("the checkpoint store does not answer, so other processes may take this one's shards")
		leave()
	})
	defer silence.Stop()
	for retry.Pause(ctx, g.cluster.SessionTimeout/4) == nil {
		if g.storeAnswers(ctx) {
			silence.Reset(g.cluster.SessionTimeout)
		}
	}
}

// attend takes part in each generation until ctx ends, and then leaves.
func (g *group) attend(ctx context.Context) error {
	members, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID: g.topic.Name, Topics: []string{g.topic.Name}, GroupBalancers: []kafkago.GroupBalancer{g},
		Brokers: g.cluster.Brokers, Dialer: g.cluster.kafka().Dialer(checkpoint.ProcessName()),
		SessionTimeout: g.cluster.SessionTimeout, RebalanceTimeout: g.cluster.SessionTimeout,
		HeartbeatInterval: g.beat(), JoinGroupBackoff: g.beat(),
		// A generation lasts while a heartbeat waits, and must not outlast the session.
		Timeout: min(g.cluster.SessionTimeout, 5*time.Second),
	})
	if err != nil {
		return err
	}
	defer members.Close()
	for failing := (time.Time{}); ctx.Err() == nil; {
		generation, err := members.Next(ctx)
		if err == nil {
			failing = time.Time{}
			generation.Start(func(live context.Context) { g.announce(ctx, live, generation) })
		} else if ctx.Err() == nil {
			first := failing.IsZero()
			if first {
				failing = time.Now()
			}
			if err := g.refusal(err, time.Since(failing)); err != nil {
				return fmt.Errorf("cluster: group %q: %w", g.topic.Name, err)
			}
			if first {
				g.log.Warn("joining the other processes failed; retrying", "error", err)
			}
		}
	}
	return nil
}

// refusal returns nil if another try may get in.
func (g *group) refusal(err error, failing time.Duration) error {
	switch {
	case errors.Is(err, kafkago.InconsistentGroupProtocol) && failing > g.cluster.SessionTimeout*3/2: // so they have not just crashed
		return errors.New("its processes run another pipeline, or use another checkpoint store; stop them all before you start this one")
	case errors.Is(err, kafkago.InvalidSessionTimeout):
		return fmt.Errorf("the brokers do not allow a session timeout of %v; see their group.min.session.timeout.ms", g.cluster.SessionTimeout)
	case errors.Is(err, kafkago.GroupAuthorizationFailed), errors.Is(err, kafkago.TopicAuthorizationFailed):
		return fmt.Errorf("%w; allow this login to read the group and the topic of that name", err)
	}
	return nil
}

// announce passes an assignment on. Its return would end the generation.
func (g *group) announce(ctx, live context.Context, generation *kafkago.Generation) {
	var shards []int
	for _, partition := range generation.Assignments[g.topic.Name] {
		shards = append(shards, partition.ID)
	}
	slices.Sort(shards)
	g.claim.Store(&claim{generation.ID, shards})
	g.update(func() { g.members = []stream.Member{{Name: checkpoint.ProcessName(), Self: true, Shards: shards}} })
	select {
	case g.assignments <- assignment{live, shards}:
		g.log.Info("joined the other processes", "generation", generation.ID, "shards", shards)
	case <-ctx.Done():
	}
	if members, err := g.client.Members(live, g.topic.Name); err == nil { // they are only for show
		g.update(func() { g.members = describe(members, generation.MemberID) })
	}
	<-live.Done()
}

func describe(members []kafkawire.Member, self string) (described []stream.Member) {
	for _, m := range members {
		described = append(described, stream.Member{Name: m.ClientID, Self: m.ID == self, Shards: slices.Sorted(slices.Values(m.Partitions))})
	}
	slices.SortFunc(described, func(a, b stream.Member) int { return cmp.Compare(a.Name, b.Name) })
	return described
}

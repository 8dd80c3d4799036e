package cluster

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/stream"
)

// running returns the jobs of this process's shards, in order.
func (j *Job) running() (jobs []*stream.Job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, shard := range slices.Sorted(maps.Keys(j.shards)) {
		jobs = append(jobs, j.shards[shard])
	}
	return jobs
}

// worstLast orders the conditions of shards. One that has ended is on its way out.
var worstLast = []stream.Condition{stream.Standby, stream.KeepingUp, stream.CatchingUp, stream.Starting, stream.Restoring, stream.Blocked}

// Status returns how the worst of this process's shards is doing, with the
// partitions of them all. A member that has none is a standby.
func (j *Job) Status() stream.Status {
	status := j.model.Status()
	if j.cluster.Shards == 0 {
		return status
	}
	var partitions []stream.PartitionStatus
	status.Condition = stream.Standby
	for _, job := range j.running() {
		s := job.Status()
		partitions = append(partitions, s.Partitions...)
		if slices.Index(worstLast, s.Condition) > slices.Index(worstLast, status.Condition) {
			status = s
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	status.Partitions, status.Members = partitions, slices.Clone(j.members)
	switch {
	case j.ended:
		status.Condition, status.Err = stream.Ended, j.err
	case j.members == nil:
		status.Condition = stream.Starting
	}
	return status
}

// Operators is [stream.Job.Operators].
func (j *Job) Operators() []stream.Operator { return j.model.Operators() }

// Published returns what this process's shards publish. The first shard has every
// batch that is published, and each shard has its own keys of a state.
func (j *Job) Published() map[string]stream.Published {
	all := j.model.Published()
	for name := range all {
		if j.cluster.Shards != 0 {
			all[name] = published{j, name}
		}
	}
	return all
}

type published struct {
	job  *Job
	name string
}

func (p published) Sample(limit int) (all stream.Sample) {
	for _, job := range p.job.running() {
		s := job.Published()[p.name].Sample(limit - len(all.Records))
		all.Total += s.Total
		all.Records = append(all.Records, s.Records...)
		if s.Batch > all.Batch {
			all.Batch, all.Time = s.Batch, s.Time
		}
	}
	return all
}

func (p published) Find(decode func(key any) error) (any, error) {
	for _, job := range append(p.job.running(), p.job.model) {
		if pair, err := job.Published()[p.name].Find(decode); pair != nil || err != nil {
			return pair, err
		}
	}
	return nil, nil
}

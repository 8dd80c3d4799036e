//go:build chaos && unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
)

const (
	partitions = 4
	words      = 50
)

type counts = map[string]int

// A producer sends events until it is stopped, and works out the right output.
type producer struct {
	client *kgo.Client
	random *rand.Rand
	cancel context.CancelFunc
	group  errgroup.Group

	totals, numbered, windowed counts
	sent                       []string        // the word of each event, by id
	latest                     [partitions]int // the id of each partition's last event
}

func startProducer(t *testing.T, broker string, seed uint64) *producer {
	ctx, cancel := context.WithCancel(t.Context())
	p := &producer{
		client: testserver.KafkaClient(t, []string{broker}, kgo.UnknownTopicRetries(-1)),
		random: rand.New(rand.NewPCG(seed, 1)),
		cancel: cancel,
		totals: counts{}, numbered: counts{}, windowed: counts{},
	}
	p.group.Go(func() error {
		for ctx.Err() == nil {
			if err := p.send(t.Context()); err != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	return p
}

// send relies on the client's idempotence to store each event once, even when
// the broker is killed.
func (p *producer) send(ctx context.Context) error {
	records := make([]*kgo.Record, 1+p.random.IntN(10))
	for i := range records {
		records[i] = p.next()
	}
	ctx, cancel := context.WithTimeout(ctx, daemon.Patience)
	defer cancel()
	return p.client.ProduceSync(ctx, records...).FirstErr()
}

// next keeps each word to one partition, which fixes the order of its events.
func (p *producer) next() *kgo.Record {
	n := p.random.IntN(words)
	word, id := fmt.Sprint("w", n), fmt.Sprint(len(p.numbered))
	p.latest[n%partitions], p.sent = len(p.sent), append(p.sent, word)
	p.totals[word]++
	p.windowed[word] += overlap
	p.numbered[numberedKey(word, id, p.totals[word])] = 1
	return &kgo.Record{Topic: inputTopic, Partition: int32(n % partitions), Value: []byte(word + " " + id)}
}

func (p *producer) scattered() counts {
	each := counts{}
	for id := range p.sent {
		each[fmt.Sprint(id)] = 1
	}
	return each
}

// timed returns the event-time windows that every partition has passed.
func (p *producer) timed() counts {
	sums, results := counts{}, counts{}
	for id, word := range p.sent[:slices.Min(p.latest[:])/eventsPerWindow*eventsPerWindow] {
		sums[timedKey(word, id)]++
	}
	for key, sum := range sums {
		results[resultKey(key, sum)] = 1
	}
	return results
}

func (p *producer) stop(t *testing.T) {
	p.cancel()
	require.NoError(t, p.group.Wait(), "producing the input")
}

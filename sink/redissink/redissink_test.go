package redissink_test

import (
	"cmp"
	"context"
	"io"
	"math"
	"math/big"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/sink/sinktest"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/stream"
)

func connect(t *testing.T, url string) redis.UniversalClient {
	client, err := redisstore.NewClient(url)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// A row is a record that every sink can take.
type row struct {
	key, name string
	n         int
}

type constructor func(redis.UniversalClient, string) stream.TransactionalSink[row]

func hashes(client redis.UniversalClient, prefix string) stream.TransactionalSink[row] {
	return redissink.Hashes(client, prefix, func(r row) (string, map[string]string) {
		return r.key, map[string]string{r.name: strconv.Itoa(r.n)}
	})
}

func counters(client redis.UniversalClient, prefix string) stream.TransactionalSink[row] {
	return redissink.Counters(client, prefix, func(r row) (string, string, int) { return r.key, r.name, r.n })
}

func boards(client redis.UniversalClient, prefix string) stream.TransactionalSink[row] {
	return redissink.Leaderboards(client, prefix, func(r row) (string, string, float64) { return r.key, r.name, float64(r.n) })
}

var constructors = map[string]constructor{"hashes": hashes, "counters": counters, "boards": boards}

// A writer gives batches to a sink with a prefix of its own, as a job would.
type writer[T any] struct {
	stream.TransactionalSink[T]
	t      *testing.T
	client redis.UniversalClient
	prefix string
	ledger []byte
}

func newWriter[T any](t *testing.T, client redis.UniversalClient, open func(redis.UniversalClient, string) stream.TransactionalSink[T]) *writer[T] {
	prefix := "{" + testserver.Name() + "}:"
	return &writer[T]{TransactionalSink: open(client, prefix), t: t, client: client, prefix: prefix}
}

// write also checks that the ledger moves only with the batch.
func (w *writer[T]) write(records ...T) error {
	swap := stream.LedgerSwap{Key: "job/sink", Old: w.ledger, New: []byte(testserver.Name())}
	err := w.Write(w.t.Context(), stream.Batch[T]{Ledger: swap, Records: records})
	if err == nil {
		w.ledger = swap.New
	}
	stored, unread := w.Ledger(w.t.Context(), swap.Key)
	require.NoError(w.t, unread)
	require.Equal(w.t, w.ledger, stored)
	return err
}

// output returns everything under the prefix, in the order of the numbers.
func (w *writer[T]) output() (rows []row) {
	ctx := w.t.Context()
	keys, err := w.client.Keys(ctx, w.prefix+"*").Result()
	require.NoError(w.t, err)
	for _, key := range keys {
		for name, value := range w.client.HGetAll(ctx, key).Val() {
			n, _ := strconv.Atoi(value) // what is not a number reads as 0
			rows = append(rows, row{key[len(w.prefix):], name, n})
		}
		for _, z := range w.client.ZRangeWithScores(ctx, key, 0, -1).Val() {
			rows = append(rows, row{key[len(w.prefix):], z.Member.(string), int(z.Score)})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.n, b.n) })
	return rows
}

func requirePermanent(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.True(t, retry.IsPermanent(err), "%v is not permanent", err)
}

func runSuite(t *testing.T, client redis.UniversalClient) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		prefix := "{" + testserver.Name() + "}:"
		require.NoError(t, client.Set(t.Context(), prefix+"taken", "text", 0).Err())
		return sinktest.Subject{
			Open: func() stream.TransactionalSink[int] {
				return redissink.Counters(client, prefix, func(n int) (string, string, int) {
					if n < 0 {
						return "taken", "sum", n
					}
					return "free", "sum", n
				})
			},
			Sum: func() int {
				sum, err := client.HIncrBy(t.Context(), prefix+"free", "sum", 0).Result()
				require.NoError(t, err)
				return int(sum)
			},
			Unwritable: -1,
		}
	})
}

func TestSuite(t *testing.T) { runSuite(t, connect(t, testserver.Redis(t))) }

func TestWhatASecondBatchDoes(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	for name, want := range map[string][]row{
		"hashes":   {{"oslo", "rain", 20}, {"oslo", "snow", 2}, {"rome", "sun", 3}},
		"counters": {{"oslo", "rain", 31}, {"oslo", "snow", 2}, {"rome", "sun", 3}},
		"boards":   {{"oslo", "rain", 20}},
	} {
		w := newWriter(t, client, constructors[name])
		require.NoError(t, w.write(row{"oslo", "rain", 1}, row{"oslo", "snow", 2}, row{"rome", "sun", 3}))
		require.NoError(t, w.write(row{"oslo", "rain", 10}, row{"oslo", "rain", 20}))
		assert.ElementsMatch(t, want, w.output(), name)
	}
}

func TestAnyTextAndAnyNumberOfFields(t *testing.T) {
	var rows []row
	for _, text := range []string{"", "ZADD", "NX", "'); redis.call('FLUSHALL')--", "a b\r\n", "\x00\xff", "{tag}", "%s", "热搜"} {
		rows = append(rows, row{text, text, -1})
	}
	client := connect(t, testserver.Redis(t))
	for name, open := range constructors {
		w := newWriter(t, client, open)
		require.NoError(t, w.write(rows...))
		assert.ElementsMatch(t, rows, w.output(), name)

		many := make([]row, 4501) // more arguments than Lua can unpack
		for i := range many {
			many[i] = row{"many", strconv.Itoa(i), i}
		}
		w = newWriter(t, client, open)
		require.NoError(t, w.write(many...))
		assert.Equal(t, many, w.output(), name)
	}
}

func TestAKeyOfAnotherTypeStopsTheWholeBatch(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	for name, open := range constructors {
		w := newWriter(t, client, open)
		require.NoError(t, client.Set(t.Context(), w.prefix+"b", "theirs", 0).Err())
		requirePermanent(t, w.write(row{"a", "x", 1}, row{"b", "x", 1}), `b" holds a string`)
		assert.Empty(t, w.output(), name)
		assert.Equal(t, "theirs", client.Get(t.Context(), w.prefix+"b").Val())
	}
}

func TestCountersAreExactTo64Bits(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	edges := []int{math.MinInt, math.MinInt + 1, -1e9, -1, 0, 1, 1e9 + 8, 1<<53 + 1, math.MaxInt - 1e9, math.MaxInt - 1, math.MaxInt}
	for _, a := range edges {
		for _, b := range edges {
			apart, together := newWriter(t, client, counters), newWriter(t, client, counters)
			require.NoError(t, apart.write(row{"k", "f", a}))
			errs := []error{apart.write(row{"k", "f", b}), together.write(row{"k", "f", a}, row{"k", "f", b})}
			if sum := new(big.Int).Add(big.NewInt(int64(a)), big.NewInt(int64(b))); sum.IsInt64() {
				require.Equal(t, []error{nil, nil}, errs, "%d + %d", a, b)
				require.Equal(t, []row{{"k", "f", a + b}, {"k", "f", a + b}}, append(apart.output(), together.output()...))
				continue
			}
			requirePermanent(t, errs[0], "would overflow")
			requirePermanent(t, errs[1], "would overflow")
			require.Equal(t, []row{{"k", "f", a}}, append(apart.output(), together.output()...))
		}
	}
}

func TestACounterThatIsNoIntegerStopsTheWholeBatch(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	for _, value := range []string{"", "ten", "1.5", "1e3", "0x1", " 1", "1\x00", "+1", "01", "-0", "-", "9223372036854775808"} {
		w := newWriter(t, client, counters)
		require.NoError(t, client.HSet(t.Context(), w.prefix+"b", "f", value).Err())
		requirePermanent(t, w.write(row{"a", "f", 1}, row{"b", "f", -1}), "is not a 64-bit integer")
		assert.Len(t, w.output(), 1, value)
	}
}

func TestLeaderboard(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	w := newWriter(t, client, func(client redis.UniversalClient, key string) stream.TransactionalSink[redis.Z] {
		return redissink.Leaderboard(client, key, func(z redis.Z) (string, float64) { return z.Member.(string), z.Score })
	})
	board := func() []redis.Z { return client.ZRangeWithScores(t.Context(), w.prefix, 0, -1).Val() }
	var ranked []redis.Z
	for i, score := range []float64{math.Inf(-1), -0.1, math.SmallestNonzeroFloat64, 1.0 / 3, math.MaxFloat64, math.Inf(1)} {
		ranked = append(ranked, redis.Z{Member: strconv.Itoa(i), Score: score})
	}
	require.NoError(t, w.write(ranked...))
	assert.Equal(t, ranked, board())

	require.NoError(t, w.write(ranked[1]))
	requirePermanent(t, w.write(ranked[2], redis.Z{Member: "odd", Score: math.NaN()}), `the score of "odd"`)
	assert.Equal(t, ranked[1:2], board())

	require.NoError(t, w.write())
	assert.Empty(t, board())
}

func TestALaterRunDeletesOnlyTheBoardsThatVanished(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	w := newWriter(t, client, boards)
	require.NoError(t, w.write(row{"oslo", "rain", 1}, row{"rome", "sun", 2}))
	w.TransactionalSink = boards(client, w.prefix)
	require.NoError(t, w.write(row{"rome", "sun", 3}))
	assert.Equal(t, []row{{"rome", "sun", 3}}, w.output())

	require.NoError(t, client.ZAdd(t.Context(), w.prefix+"oslo", redis.Z{Member: "theirs", Score: 4}).Err())
	require.NoError(t, w.write())
	assert.Equal(t, []row{{"oslo", "theirs", 4}}, w.output())
}

func TestAPrefixMustNotReachTheJobsOwnKeys(t *testing.T) {
	client := connect(t, testserver.Redis(t))
	for _, prefix := range []string{"", "we", "weir:", "weir:{job}:"} {
		_, err := hashes(client, prefix).Ledger(t.Context(), "job/sink")
		requirePermanent(t, err, "choose another prefix")
	}
}

// A lossyConn drops the next reply once it is told to, and then stays broken.
type lossyConn struct {
	net.Conn
	lose   *atomic.Bool
	broken bool
}

func (c *lossyConn) Read(p []byte) (n int, err error) {
	if !c.broken {
		n, err = c.Conn.Read(p)
		c.broken = n > 0 && c.lose.Swap(false)
	}
	if c.broken {
		return 0, io.EOF
	}
	return n, err
}

func TestTheClientsRetryOfALostReplyAddsNothing(t *testing.T) {
	options, err := redis.ParseURL(testserver.Redis(t))
	require.NoError(t, err)
	var lose atomic.Bool
	options.Dialer = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		return &lossyConn{Conn: conn, lose: &lose}, err
	}
	client := redis.NewClient(options)
	defer client.Close()
	w := newWriter(t, client, counters)
	require.NoError(t, w.write(row{"k", "f", 1}))

	lose.Store(true)
	swap := stream.LedgerSwap{Key: "job/sink", Old: w.ledger, New: []byte("next")}
	require.ErrorIs(t, w.Write(t.Context(), stream.Batch[row]{Ledger: swap, Records: []row{{"k", "f", 10}}}), stream.ErrLedgerConflict)
	assert.Equal(t, []row{{"k", "f", 11}}, w.output())
}

func TestABatchWithNoLedgerIsRefused(t *testing.T) {
	client, prefix := connect(t, testserver.Redis(t)), testserver.Name()
	err := counters(client, prefix).Write(t.Context(), stream.Batch[row]{Records: []row{{"k", "f", 1}}})
	assert.ErrorContains(t, err, "pass the sink itself")
	assert.True(t, retry.IsPermanent(err))
	assert.Zero(t, client.Exists(t.Context(), prefix+"k").Val())
}

//go:build chaos && unix

package chaos

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
)

// A world is the servers, with the topics and tables that the job needs.
type world struct {
	addresses
	t      *testing.T
	broker *daemon.Daemon
	redis  *daemon.Redis
}

// newWorld gives the broker a further listener for each route.
func newWorld(t *testing.T, routes ...route) world {
	w := world{t: t, redis: daemon.StartRedis(t, daemon.Durable)}
	w.Redis, w.MySQL, w.Files = "redis://"+w.redis.Addr, testserver.MySQL(t), t.TempDir()
	w.broker, w.Kafka = startKafka(t, routes)
	for _, topic := range []string{inputTopic, numbered, windowed} {
		testserver.CreateTopic(t, []string{w.Kafka}, topic, partitions, nil)
	}
	for _, table := range []string{numbered, windowed} {
		testserver.Exec(t, testserver.SQL(t, w.MySQL), "CREATE TABLE "+table+" (k VARCHAR(64) PRIMARY KEY, n BIGINT NOT NULL)")
	}
	return w
}

// A route is a way to the broker through a relay. Clients keep to it, because the
// listener behind the relay gives the relay's address as its own.
type route struct {
	*testserver.Relay
	listener string
}

func newRoute(t *testing.T) route {
	listener := "127.0.0.1:" + daemon.Port()
	return route{testserver.NewRelay(t, listener, nil), listener}
}

// listeners returns the broker's settings for its own two ports and some routes.
func listeners(port, controllerPort string, routes []route) string {
	bound := "listeners=CONTROLLER://127.0.0.1:" + controllerPort + ",PLAINTEXT://127.0.0.1:" + port
	advertised := "advertised.listeners=PLAINTEXT://127.0.0.1:" + port
	protocols := "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
	for i, r := range routes {
		bound += fmt.Sprintf(",ROUTE%d://%s", i, r.listener)
		advertised += fmt.Sprintf(",ROUTE%d://%s", i, r.Addr())
		protocols += fmt.Sprintf(",ROUTE%d:PLAINTEXT", i)
	}
	return bound + "\n" + advertised + "\n" + protocols
}

func startKafka(t *testing.T, routes []route) (_ *daemon.Daemon, address string) {
	script, err := filepath.Abs("../../../scripts/prepare-server")
	require.NoError(t, err)
	port, controllerPort := daemon.Port(), daemon.Port()
	prepare := exec.Command(script, "kafka", port, controllerPort)
	prepare.Env = append(os.Environ(), "KAFKA_SETTINGS="+listeners(port, controllerPort, routes))
	prepare.Dir, prepare.Stderr = t.TempDir(), t.Output()
	printed, err := prepare.Output()
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(printed)), "\n")
	// A broker that was killed cannot register again until its session ends.
	command := append(lines[1:], "--override", "broker.session.timeout.ms=3000", "--override", "broker.heartbeat.interval.ms=500")
	return daemon.Start(t, prepare.Dir, lines[0], command...), "127.0.0.1:" + port
}

// verify compares every sink with what the producer expects.
func (w world) verify(want *producer) {
	for name, expected := range map[string]counts{numbered: want.numbered, windowed: want.windowed} {
		w.compare("the table "+name, expected, w.table(name))
		w.compare("the counters "+name, expected, w.hash(name))
		w.compare("the topic "+name, expected, w.sum(w.topic(name)))
		w.compare("the files "+name, expected, w.sum(w.files(name)))
	}
	w.compare("the hash of totals", want.totals, w.hash("hash"))
	w.compare("the leaderboard", want.totals, w.board("board"))
}

// verifySharded does the same for the sinks that only a cluster has.
func (w world) verifySharded(want *producer) {
	n := len(want.sent)
	for name, expected := range map[string]counts{
		scattered: want.scattered(), summed: {summed: n * (n - 1) / 2}, timed: want.timed(), late: {}, counted: {counted: n},
	} {
		w.compare("the hash "+name, expected, w.hash(name))
	}
}

func (w world) compare(sink string, want, got counts) {
	keys := maps.Clone(want)
	maps.Copy(keys, got)
	var wrong []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if got[key] != want[key] {
			wrong = append(wrong, fmt.Sprintf("%s is %d, not %d", key, got[key], want[key]))
		}
	}
	assert.Empty(w.t, wrong[:min(len(wrong), 10)], "%s has %d wrong keys of %d", sink, len(wrong), len(keys))
}

func (w world) table(name string) counts {
	return testserver.Counts(w.t, testserver.SQL(w.t, w.MySQL), "SELECT k, n FROM "+name)
}

func (w world) hash(key string) counts {
	fields, err := w.redis.Client.HGetAll(w.t.Context(), key).Result()
	require.NoError(w.t, err)
	var lines []string
	for field, value := range fields {
		lines = append(lines, field+" "+value)
	}
	return w.sum(lines)
}

func (w world) board(key string) counts {
	members, err := w.redis.Client.ZRangeWithScores(w.t.Context(), key, 0, -1).Result()
	require.NoError(w.t, err)
	scores := counts{}
	for _, z := range members {
		scores[fmt.Sprint(z.Member)] = int(z.Score)
	}
	return scores
}

func (w world) files(name string) (lines []string) {
	paths, err := filepath.Glob(filepath.Join(w.Files, name+"-*.txt"))
	require.NoError(w.t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(w.t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

// topic returns the committed records, up to a mark that it adds to each partition.
func (w world) topic(name string) (lines []string) {
	const mark = "end"
	for partition := range partitions {
		testserver.Produce(w.t, []string{w.Kafka}, name, partition, mark)
	}
	client := testserver.KafkaClient(w.t, []string{w.Kafka}, kgo.ConsumeTopics(name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	ctx, cancel := context.WithTimeout(w.t.Context(), daemon.Patience)
	defer cancel()
	for marks := 0; marks < partitions; {
		fetches := client.PollFetches(ctx)
		require.NoError(w.t, fetches.Err(), "reading the topic %s", name)
		for record := range fetches.RecordsAll() {
			if line := string(record.Value); line == mark {
				marks++
			} else {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// sum adds up lines that hold a key and a number.
func (w world) sum(lines []string) counts {
	sums := counts{}
	for _, line := range lines {
		key, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, err := strconv.Atoi(number)
		require.NoError(w.t, err, "in the line %q", line)
		sums[key] += n
	}
	return sums
}

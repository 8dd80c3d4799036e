package examples_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/window"
)

// sale returns a line for revenue, at some minutes and seconds past 09:00 UTC.
func sale(shop string, cents int, at string) string {
	return fmt.Sprintf(`{"shop":%q,"cents":%d,"at":"2026-03-08T17:%s+08:00"}`+"\n", shop, cents, at)
}

// revenues returns the records in revenue's -json output, as "09:30-09:31 s1 250".
func revenues(t *testing.T, output string) (all []string) {
	t.Helper()
	for line := range strings.Lines(output) {
		var b struct {
			Records []window.Result[string, int] `json:"records"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &b))
		for _, r := range b.Records {
			all = append(all, fmt.Sprintf("%s-%s %s %d", r.Start.UTC().Format("15:04"), r.End.UTC().Format("15:04"), r.Key, r.Value))
		}
	}
	return all
}

func TestRevenueSumsByTheMinuteOfTheSale(t *testing.T) {
	t.Parallel()
	sales := newFile(t, sale("s1", 250, "30:05")+sale("s1", 7, "31:00")+sale("s1", 50, "30:59")+sale("s2", 9, "30:58"))
	run := func(args ...string) string { return start(t, "revenue", append(args, "-source", sales)...).output() }

	assert.ElementsMatch(t, []string{"09:30-09:31 s1 300", "09:30-09:31 s2 9", "09:31-09:32 s1 7"}, revenues(t, run("-json")))
	assert.Equal(t, []string{"09:30-09:35 s1 307"}, revenues(t, run("-json", "-window", "5m", "-top", "1")))
	assert.Contains(t, run(), "1  s1  300\n2  s2    9\n")
}

func TestRevenueSetsBadLinesAsideAndGoesOn(t *testing.T) {
	t.Parallel()
	bad := "\x1b[2J\n" + sale("", 1, "30:00") + `{"shop":"s1","cents":1}` + "\n" + `{"shop":"s1","at":"2026-03-08T09:30:00Z"}` + "\n"
	p := start(t, "revenue", "-json", "-source", newFile(t, bad+"\n \n"+sale("s1", 250, "30:05")))

	assert.Equal(t, []string{"09:30-09:31 s1 250"}, revenues(t, p.output()))
	assert.Equal(t, 4, strings.Count(p.logs(), "dead letter: "))
	for _, part := range []string{`\x1b[2J`, `no "shop"`, `no time`, `no "cents"`} {
		assert.Contains(t, p.logs(), part)
	}
	assert.NotContains(t, p.logs(), "\x1b")
}

func TestRevenueReportsASaleForAClosedMinute(t *testing.T) {
	t.Parallel()
	p := start(t, "revenue", "-json", "-interval", "20ms", "-idle", "-1s", "-source", "-")
	send(t, p.stdin, sale("s1", 250, "30:05")+sale("s1", 7, "31:05"))
	closed, err := p.stdout.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, []string{"09:30-09:31 s1 250"}, revenues(t, closed))

	late := sale("s1", 50, "30:59")
	send(t, p.stdin, late)
	require.NoError(t, p.stdin.Close())
	assert.Equal(t, []string{"09:31-09:32 s1 7"}, revenues(t, p.output()))
	assert.Regexp(t, `dead letter: .*-lateness`, p.logs())
	assert.Contains(t, p.logs(), late)
}

func TestTopNOnEventTimeSpreadsABacklogOverItsWindows(t *testing.T) {
	t.Parallel()
	brokers := testserver.Kafka(t)
	name, client := testserver.Topic(t, brokers, 1), testserver.KafkaClient(t, brokers)
	began := time.Now().Add(-time.Hour).Truncate(time.Minute)
	for i, text := range []string{"go go rust", "zig"} {
		record := &kgo.Record{Topic: name, Value: []byte(text), Timestamp: began.Add(time.Duration(i) * time.Minute)}
		require.NoError(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	got := map[time.Duration][]record{}
	for _, b := range start(t, "topn", "-event-time", "-json", "-once", "-window", "1m", "-slide", "1m", "-source", "kafka://"+brokers[0]+"/"+name).batches() {
		got[b.Time.Sub(began)] = b.Records
	}
	assert.Equal(t, map[time.Duration][]record{time.Minute: {{"go", 2}, {"rust", 1}}, 2 * time.Minute: {{"zig", 1}}}, got)
}

func TestEventTimeFlagsAreChecked(t *testing.T) {
	t.Parallel()
	for message, args := range map[string][]string{
		"needs -source kafka://": {"-event-time"},
		"need -event-time":       {"-lateness", "1s"},
		"-idle 0s":               {"-event-time", "-idle", "0"},
	} {
		p := start(t, "topn", append(args, "-source", newFile(t, "go\n"))...)
		_, status := p.wait()
		assert.Equal(t, 1, status, "exit status")
		assert.Contains(t, p.logs(), message)
	}
}

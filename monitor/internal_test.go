package monitor

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/stream"
)

func TestCredentialsAreRedacted(t *testing.T) {
	for text, want := range map[string]string{
		"dial redis://:p@ss/word@cache:6379 failed": "dial redis://***@cache:6379 failed",
		"open root:hunter2@tcp(db:3306)/app":        "open ***@tcp(db:3306)/app",
		"postgres://u:p@db/app":                     "postgres://***@db/app",
		"open root:hunter2@/app":                    "open ***@/app",
		"host=db password='a b' user=u":             "host=db password=*** user=u",
		`{"api_key": "abc", "n": 1}`:                `{"api_key": ***, "n": 1}`,
		"GET /x?access_token=abc failed":            "GET /x?access_token=*** failed",
		"Authorization: Digest a, b\nnext":          "Authorization: ***\nnext",
		"sent Bearer abc.def.ghi":                   "sent Bearer ***",
		"dial tcp 127.0.0.1:80: refused":            "dial tcp 127.0.0.1:80: refused",
	} {
		assert.Equal(t, want, redact(errors.New(text)))
	}
}

func TestARecordThatIsNotJSONSaysSo(t *testing.T) {
	type loop struct{ Next *loop }
	cycle := new(loop)
	cycle.Next = cycle
	assert.Contains(t, string(encode(make(chan int), sampledBytes)), "cannot be shown")
	assert.Contains(t, string(encode(cycle, sampledBytes)), "cannot be shown")
}

func TestHistoryIsBoundedByTime(t *testing.T) {
	h, now, looks := history{interval: 10 * time.Millisecond}, time.Now(), 0
	for range 95_000 {
		now = now.Add(h.interval)
		h.add(stream.Report{Records: 3}, now, func() stream.Status { looks++; return stream.Status{} })
	}
	assert.Len(t, h.points, historyPoints)
	assert.Equal(t, 1000, looks)
	assert.InDelta(t, 300, h.points[0].Rate, 0.01)
}

//go:build real

package examples_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
)

func init() { newDatabase = testserver.MySQL }

// A pipeline is the exactlyonce example between a new topic and a new database.
type pipeline struct {
	job
	db      *sql.DB
	topic   string
	produce func(string)
	text    string // all that the topic holds
	records int
}

func newPipeline(t *testing.T) *pipeline {
	source, produce := topic(t)
	database := testserver.MySQL(t)
	return &pipeline{
		job:     newJob(t, "exactlyonce", source, testserver.Redis(t), "-mysql", database, "-group", "counters"),
		db:      testserver.SQL(t, database),
		topic:   source[strings.LastIndex(source, "/")+1:],
		produce: produce,
	}
}

func (p *pipeline) add(text string) {
	p.produce(text)
	p.text += text + "\n"
	p.records += strings.Count(text, "\n") + 1
}

func (p *pipeline) query(query string) counts { return testserver.Counts(p.t, p.db, query) }

// requireExact runs to the end of the topic, and checks both tables.
func (p *pipeline) requireExact() (output string) {
	p.t.Helper()
	output = p.start("-once").output()
	require.Equal(p.t, count(p.text), p.query("SELECT word, total FROM t_wordcount"))
	require.Equal(p.t, counts{p.topic + " counters": p.records},
		p.query("SELECT CONCAT(topic, ' ', groupid), SUM(`offset`) FROM t_offset GROUP BY 1"))
	return output
}

// stallBetweenTables starts a run and returns once it has written a batch's
// counts, but not its offsets. It stays there until release is called.
func (p *pipeline) stallBetweenTables() (run *process, release func()) {
	tx, err := p.db.BeginTx(p.t.Context(), nil)
	require.NoError(p.t, err)
	_, err = tx.Exec("SELECT * FROM t_offset FOR UPDATE")
	require.NoError(p.t, err)
	run = p.start()
	require.Eventually(p.t, func() bool {
		const waiting = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT INTO `t_offset`%'"
		return p.db.QueryRow(waiting).Scan(new(int)) == nil
	}, patience, 2*time.Millisecond)
	return run, func() { require.NoError(p.t, tx.Rollback()) }
}

// killNow is kill -9 for a process whose output is not JSON.
func (p *process) killNow() {
	require.NoError(p.t, p.cmd.Process.Kill())
	p.wait()
}

func TestExactlyOncePrintsOffsetRanges(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.add("Go go")
	assert.Regexp(t, `batch \d+: `+p.topic+`/0 \[0, 1\)\n`, p.requireExact())
	p.add("go")
	assert.Regexp(t, `batch \d+: `+p.topic+`/0 \[1, 2\)\n`, p.requireExact())
}

func TestExactlyOnceIsExactAfterKills(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.add(prose(0, 2000))
	p.requireExact()

	for round := range 8 {
		p.add(prose(round+1, 2000))
		if round%2 == 0 { // in the middle of the transaction
			run, release := p.stallBetweenTables()
			run.killNow()
			release()
		} else { // around the commits of MySQL and of the checkpoint
			run := p.start()
			_, err := run.stdout.Peek(1)
			require.NoError(t, err)
			run.killNow()
		}
	}
	p.requireExact()
}

func TestExactlyOnceRefusesBadFlags(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	wrongPassword := strings.Replace(testserver.MySQL(t), "@", "secret@", 1)
	for message, args := range map[string][]string{
		"needs -source kafka://": {"-source", "input.txt"},
		"needs -checkpoint":      {"-checkpoint", ""},
		"is not like mysql://":   {"-mysql", "user:secret@tcp(127.0.0.1)/db"},
		"Access denied":          {"-mysql", wrongPassword},
	} {
		run := p.start(args...)
		_, status := run.wait()
		assert.Equal(t, 1, status)
		assert.Contains(t, run.logs(), message)
		assert.NotContains(t, run.logs(), "secret")
	}
}

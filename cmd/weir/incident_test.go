//go:build real

package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/pages"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/stream"
)

// An incident is the runbook's job: running totals from Kafka to MariaDB, with its
// checkpoint in Redis.
type incident struct {
	*counter
	db     *sql.DB
	folder string // which has the tool
	truth  totals
}

func newIncident(t *testing.T) *incident {
	in := &incident{counter: newCounter(t, 2), db: testserver.SQL(t, testserver.MySQL(t)), folder: t.TempDir(), truth: totals{}}
	store, err := url.Parse(testserver.Redis(t))
	require.NoError(t, err)
	store.Path = "/11" // `weir jobs` would fail on the damaged jobs that other tests leave in database 0
	in.env["WEIR_CHECKPOINT"], in.env["BROKERS"], in.env["TOPIC"] = store.String(), strings.Join(in.brokers, ","), in.topic
	in.config.Lease, in.config.Savepoints = time.Minute, 0
	testserver.Exec(t, in.db, "CREATE TABLE results (word VARBINARY(64) PRIMARY KEY, total BIGINT, batch BIGINT)")
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(in.folder, "weir")))
	return in
}

func (in *incident) add(partition int, words string) {
	in.produce(partition, words)
	for word := range strings.FieldsSeq(words) {
		in.truth[word]++
	}
}

func (in *incident) deploy(weigh func(word string) (string, int)) *stream.Job {
	upsert := sqlsink.Upsert{Dialect: sqlsink.MySQL, Table: "results", Key: []string{"word"}, Replace: []string{"total", "batch"}}
	job := in.newJob()
	job.Read("words", in.source()).MapToPair(weigh).RunningReduceByKey("totals", stream.Sum).
		Write("results", sqlsink.New(in.db, sqlsink.MySQL, func(ctx context.Context, tx *sql.Tx, b stream.Batch[total]) error {
			return upsert.Exec(ctx, tx, b.Records, func(t total) sqlsink.Row { return sqlsink.Row{t.Key, t.Value, b.ID} })
		}))
	return job
}

func (in *incident) results() totals {
	return testserver.Counts(in, in.db, "SELECT word, total FROM results")
}

func (in *incident) requireExact() {
	in.Helper()
	require.NoError(in, in.deploy(func(word string) (string, int) { return word, 1 }).Run(in.Context()))
	require.Equal(in, in.truth, in.results())
}

// blocks returns the runbook's code in one language under a heading.
func (in *incident) blocks(heading, language string) string {
	return pages.Code(in, "docs/operations.md", heading, language)
}

// follow runs the commands under a heading in a shell.
func (in *incident) follow(heading string) string {
	in.Helper()
	shell := exec.CommandContext(in.Context(), "/bin/sh", "-exc", in.blocks(heading, "sh"))
	shell.Dir, shell.Env = in.folder, []string{"PATH=" + in.folder}
	for name, value := range in.env {
		shell.Env = append(shell.Env, name+"="+value)
	}
	output, err := shell.CombinedOutput()
	require.NoError(in, err, "%s", output)
	in.Logf("%s", output)
	return string(output)
}

func TestTheRunbookMendsABadDeploy(t *testing.T) {
	in := newIncident(t)
	in.add(0, "tea tea milk")
	in.add(1, "tea rice")
	in.requireExact()
	in.follow("Before a deploy")
	good := in.decode[object]("status --savepoint before-deploy")["batch"]

	in.add(0, "tea salt")
	in.add(1, "milk oil")
	buggy := func(word string) (string, int) { return strings.Replace(word, "oil", "OIL", 1), 100 }
	require.NoError(t, in.deploy(buggy).Run(t.Context()))
	require.Equal(t, totals{"tea": 103, "milk": 101, "rice": 1, "salt": 100, "OIL": 100}, in.results())
	in.add(1, "tea")

	assert.Regexp(t, `tea +103`, in.follow("Look at a job"))
	assert.Contains(t, in.follow("Undo a bad deploy"), fmt.Sprint("since batch ", good, " again"))
	testserver.Exec(t, in.db, strings.ReplaceAll(in.blocks("Undo a bad deploy", "sql"), "1041", fmt.Sprint(good)))
	in.requireExact()

	in.follow("Move offsets alone")
	in.add(0, "rice")
	in.requireExact()

	in.follow("Sharded jobs")
	require.ErrorContains(t, in.deploy(buggy).Run(t.Context()), "8 shards")
	in.weir("reshard --shards 0 --execute")
	in.add(0, "oil")
	in.requireExact()

	in.follow("Move to another store")
	in.env["WEIR_CHECKPOINT"] = filepath.Join(in.folder, "backup")
	in.add(0, "milk")
	in.requireExact()

	in.env["WEIR_JOB"] = testserver.Name()
	in.follow("Start from an old offsets table")
	assert.Equal(t, fmt.Sprintf("%[1]s,0,5\n%[1]s,1,5\n", in.topic), in.weir("offsets --csv").stdout)
}

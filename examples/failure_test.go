package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
)

const (
	closedPort = "127.0.0.1:1"
	password   = "hunter2"
)

// fails checks that a process ends with no results, and with one message that
// matches pattern and keeps the password to itself.
func (p *process) fails(pattern string) {
	p.t.Helper()
	output, status := p.wait()
	assert.Equal(p.t, 1, status, "exit status")
	assert.Empty(p.t, sum(parse(p.t, output)...))
	assert.Regexp(p.t, `^(time=.* level=INFO .*\n)*wordcount: .*`+pattern+`.*\n$`, p.logs())
	assert.NotContains(p.t, p.logs(), password)
}

func TestAFailureIsOneMessage(t *testing.T) {
	t.Parallel()
	good, folder := newFile(t, "go\n"), t.TempDir()
	for name, c := range map[string]struct {
		args    []string
		message string
	}{
		"unknown mode":        {[]string{"-mode", "totals"}, `"totals" is not batch, total or window`},
		"stray argument":      {[]string{"book.txt"}, `unexpected argument.*-source`},
		"zero interval":       {[]string{"-interval", "0"}, `-interval 0s`},
		"zero top":            {[]string{"-top", "0"}, `-top 0`},
		"uneven window":       {[]string{"-mode", "window", "-window", "7500ms"}, `length 7\.5s.*7s or 8s`},
		"uneven slide":        {[]string{"-mode", "window", "-slide", "2500ms"}, `slide 2\.5s.*2s or 3s`},
		"unknown source":      {[]string{"-source", "udp://" + closedPort}, `unknown scheme "udp"`},
		"missing file":        {[]string{"-source", filepath.Join(folder, "missing.txt")}, `no file matches.*missing\.txt`},
		"empty glob":          {[]string{"-source", filepath.Join(folder, "*.txt")}, `no file matches.*\*\.txt`},
		"invalid text":        {[]string{"-source", newFile(t, "\n\xff\n")}, `input\.txt", line 2, byte 1.*-encoding`},
		"unknown encoding":    {[]string{"-encoding", "gkb"}, `unknown encoding "gkb"`},
		"no port":             {[]string{"-source", "tcp://127.0.0.1"}, `a host and a port`},
		"invalid host":        {[]string{"-source", "tcp://local..host:9999"}, `local\.\.host.*check the host`},
		"invalid port":        {[]string{"-source", "listen://127.0.0.1:99999"}, `cannot listen on "127\.0\.0\.1:99999"`},
		"no broker":           {[]string{"-source", "kafka://" + closedPort + "/queries"}, `no broker answers.*` + closedPort},
		"no topic":            {[]string{"-source", "kafka://" + closedPort}, `a broker and a topic`},
		"missing topic":       {[]string{"-source", "kafka://" + testserver.Kafka(t)[0] + "/weir-test-missing"}, `weir-test-missing`},
		"encoding for Kafka":  {[]string{"-source", "kafka://" + closedPort + "/queries", "-encoding", "gbk"}, `-encoding is for files and sockets`},
		"password in source":  {[]string{"-source", "kafka://me:" + password + "@" + closedPort + "/queries"}, `no user name or password`},
		"shards of a socket":  {[]string{"-shards", "3", "-source", "tcp://" + closedPort}, `shards cannot share a socket.*kafka://`},
		"shards in memory":    {[]string{"-shards", "3", "-source", "kafka://" + closedPort + "/queries"}, `cannot be in memory or a folder`},
		"session alone":       {[]string{"-session", "6s"}, `-session needs -shards`},
		"unknown store":       {[]string{"-checkpoint", "reddis://:" + password + "@" + closedPort}, `unknown scheme "reddis"`},
		"no Redis":            {[]string{"-checkpoint", "redis://:" + password + "@" + closedPort}, `cannot reach Redis.*` + closedPort},
		"unescaped password":  {[]string{"-checkpoint", "redis://:" + password + "/%@" + closedPort}, `percent-encode`},
		"file for the folder": {[]string{"-checkpoint", good}, `checkpoint.*input\.txt`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start(t, "wordcount", append([]string{"-json", "-source", good}, c.args...)...).fails(c.message)
		})
	}
}

func TestRedisPasswordIsUsedAndNeverShown(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	redis.RequireAuth(password)
	url := "redis://:" + password + "@" + redis.Addr()
	j := newJob(t, "wordcount", newFile(t, "go\n"), url)

	p := j.start()
	assert.Equal(t, counts{"go": 1}, sum(p.batches()...))
	assert.NotContains(t, p.logs()+redis.Dump(), password)
	j.start("-checkpoint", strings.Replace(url, password, password+"2", 1)).fails(`password.*WRONGPASS`)
}

func TestACheckpointThatDoesNotFitIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	j := newJob(t, "wordcount", newFile(t, "go\n"), t.TempDir(), "-mode", "total")
	j.start().output()
	j.start("-mode", "window").fails(`does not fit.*"totals".*-job`)
	assert.Equal(t, counts{"go": 1}, last(t, j.start().batches()).counts())
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	j := newJob(t, "wordcount", newFile(t, "go\n"), folder, "-mode", "total", "-job", "counts")
	j.start().output()
	require.NoError(t, os.RemoveAll(filepath.Join(folder, "counts", "head")))
	j.start().fails(`checkpoint is damaged`)
}

package examples_test

import (
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/internal/testing/testserver"
)

type counts map[string]int

// count is the plain word count that the examples must agree with.
func count(text string) counts {
	c := counts{}
	for _, word := range strings.Fields(text) {
		c[word]++
	}
	return c
}

func (c counts) total() (n int) {
	for _, value := range c {
		n += value
	}
	return n
}

func (b batch) counts() counts { return sum(b) }

func sum(batches ...batch) counts {
	c := counts{}
	for _, b := range batches {
		for _, r := range b.Records {
			c[r.Key] += r.Value
		}
	}
	return c
}

// prose returns whole lines of words, the same for the same seed. Some words
// are frequent, some long, and some need escapes in JSON.
func prose(seed, words int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	stems := []string{"go", "Go,", "世界杯", `"quoted\"`, "a-word-of-over-sixteen-bytes"}
	gaps := []string{" ", " ", " ", "  ", "\t", "\u3000", "\n", "\n\n"}
	var text strings.Builder
	for range words {
		text.WriteString(stems[random.IntN(len(stems))])
		text.WriteString(strconv.Itoa(random.IntN(1 + random.IntN(words))))
		text.WriteString(gaps[random.IntN(len(gaps))])
	}
	return text.String() + "\n"
}

func newFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.txt")
	appendTo(t, path, text)
	return path
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	send(t, file, text)
	require.NoError(t, file.Close())
}

func send(t *testing.T, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
}

// A replayable makes an empty input that a job can read again. It returns the
// input's -source and a function that adds whole lines to it.
type replayable func(*testing.T) (source string, add func(text string))

func growingFile(t *testing.T) (string, func(string)) {
	path := newFile(t, "")
	return path, func(text string) { appendTo(t, path, text) }
}

func topic(t *testing.T) (string, func(string)) {
	const partitions = 3
	brokers := testserver.Kafka(t)
	name, client := testserver.Topic(t, brokers, partitions), testserver.KafkaClient(t, brokers)
	return "kafka://" + brokers[0] + "/" + name, func(text string) {
		lines := strings.Split(text, "\n")
		for partition, part := range slices.Collect(slices.Chunk(lines, len(lines)/partitions+1)) {
			testserver.ProduceWith(t, client, name, partition, part...)
		}
	}
}

// server stands in for nc -lk. It returns its -source and a function that waits
// for the example to connect.
func server(t *testing.T) (source string, accept func() *net.TCPConn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	require.NoError(t, listener.SetDeadline(time.Now().Add(patience)))
	return "tcp://" + listener.Addr().String(), func() *net.TCPConn {
		conn, err := listener.AcceptTCP()
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

const anyPort = "listen://127.0.0.1:0"

// dial connects to a process whose source is anyPort.
func (p *process) dial() *net.TCPConn {
	p.t.Helper()
	conn, err := net.Dial("tcp", p.awaitLog(`msg=listening .*addr=(\S+)\n`))
	require.NoError(p.t, err)
	p.t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

// deliver sends text, and returns once the example has read it and hung up.
func deliver(t *testing.T, conn *net.TCPConn, text string) {
	t.Helper()
	send(t, conn, text)
	require.NoError(t, conn.CloseWrite())
	_, err := io.ReadAll(conn)
	require.NoError(t, err)
}

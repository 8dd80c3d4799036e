package socket_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/connector/lines/linestest"
	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/stream"
)

var (
	endless = stream.Config{}
	once    = stream.Config{Once: true}
)

func listen(t *testing.T, addr string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func send(t *testing.T, conn net.Conn, text string) net.Conn {
	t.Helper()
	t.Cleanup(func() { conn.Close() })
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// serve sends text to the next client.
func serve(t *testing.T, listener net.Listener, text string) net.Conn {
	t.Helper()
	conn, err := listener.Accept()
	require.NoError(t, err)
	return send(t, conn, text)
}

// call sends text as a new client.
func call(t *testing.T, addr, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	return send(t, conn, text)
}

func TestDialWaitsForALateServer(t *testing.T) {
	addr := testserver.UnusedAddr()
	job := linestest.Start(t, socket.Dial(addr), once)
	job.AwaitLog("waiting for the server")
	serve(t, listen(t, addr), "a\r\n\r\nb").Close()
	assert.Equal(t, []string{"a", "", "b"}, job.Finish())
}

func TestDialReconnectsWithoutJoiningLines(t *testing.T) {
	listener := listen(t, "127.0.0.1:0")
	job := linestest.Start(t, socket.Dial(listener.Addr().String()), endless)
	serve(t, listener, "a\nend").Close()
	serve(t, listener, "\xff\xfeb\x00\n\x00").Close()
	serve(t, listener, "c\n")
	job.Await("c")
	assert.Equal(t, []string{"a", "end", "b", "c"}, job.Stop())
	assert.Contains(t, job.Log(), "reconnecting")
}

func TestDialDropsTheFragmentOfABrokenConnection(t *testing.T) {
	listener := listen(t, "127.0.0.1:0")
	job := linestest.Start(t, socket.Dial(listener.Addr().String()), endless)
	conn := serve(t, listener, "a\nfrag")
	job.Await("a")
	require.NoError(t, conn.(*net.TCPConn).SetLinger(0))
	conn.Close()
	serve(t, listener, "b\n")
	job.Await("b")
	assert.Equal(t, []string{"a", "b"}, job.Stop())
	assert.Contains(t, job.Log(), "dropped an unfinished line")
}

func TestDialStopsWhileWaiting(t *testing.T) {
	job := linestest.Start(t, socket.Dial(testserver.UnusedAddr()), endless)
	job.AwaitLog("waiting for the server")
	assert.Empty(t, job.Stop())
}

func TestMistakesFailAtOnce(t *testing.T) {
	taken := listen(t, "127.0.0.1:0").Addr().String()
	for message, src := range map[string]*socket.Source{
		`cannot dial "localhost"; give a host and a port`:        socket.Dial("localhost"),
		`cannot dial "localhost:"; give a host and a port`:       socket.Dial("localhost:"),
		`cannot dial "127.0.0.1:99999"; check the host and port`: socket.Dial("127.0.0.1:99999"),
		`cannot dial "no..host:9999"; check the host and port`:   socket.Dial("no..host:9999"),
		`unknown encoding "klingon"`:                             socket.Dial(taken).WithEncoding("klingon"),
		`cannot listen on "` + taken + `"; give a free port`:     socket.Listen(taken),
	} {
		_, err := linestest.Start(t, src, endless).Wait()
		assert.ErrorContains(t, err, message)
	}
}

func TestListenKeepsClientsApartAndInOrder(t *testing.T) {
	job := linestest.Start(t, socket.Listen("127.0.0.1:0"), once)
	job.AwaitLog("listening")
	addr := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(job.Log())

	want := make([][]string, 8)
	doorman := call(t, addr, "") // keeps the pass open while the others come and go
	var clients errgroup.Group
	for c := range want {
		for i := range 5000 {
			want[c] = append(want[c], fmt.Sprint(c, " says ", i))
		}
		conn := call(t, addr, "")
		clients.Go(func() error {
			defer conn.Close()
			for piece := range slices.Chunk([]byte(strings.Join(want[c], "\n")), 1001) {
				if _, err := conn.Write(piece); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, clients.Wait())
	doorman.Close()

	got := make([][]string, len(want))
	for _, line := range job.Finish() {
		got[line[0]-'0'] = append(got[line[0]-'0'], line)
	}
	assert.Equal(t, want, got)
}

func TestBadLinesAreDroppedAndTheConnectionGoesOn(t *testing.T) {
	for message, bad := range map[string]string{
		"byte 5: invalid text: not GBK":        "\x1b[J\xff",
		"byte 2: line too long: over 10 bytes": strings.Repeat("x", 20_000),
	} {
		listener := listen(t, "127.0.0.1:0")
		job := linestest.Start(t, socket.Serve(listener).WithEncoding("gbk").WithMaxLine(10), once)
		call(t, listener.Addr().String(), "a\n"+bad+"\n\xc8\xc8\xcb\xd1\n").Close()
		assert.Equal(t, []string{"a", "热搜"}, job.Finish())
		assert.Contains(t, job.Log(), message)
		assert.NotContains(t, job.Log(), "[J")
	}
}

func TestStopCountsWhatWasAlreadySent(t *testing.T) {
	listener := listen(t, "127.0.0.1:0")
	job := linestest.Start(t, socket.Serve(listener), endless)
	first := call(t, listener.Addr().String(), "a\n")
	job.Await("a")
	send(t, first, "b\nquiet")
	call(t, listener.Addr().String(), "newcomer\n")
	assert.ElementsMatch(t, []string{"a", "b", "quiet", "newcomer"}, job.Stop())
}

func TestClientsPastTheLimitAreTurnedAway(t *testing.T) {
	listener := listen(t, "127.0.0.1:0")
	job := linestest.Start(t, socket.Serve(listener).WithMaxClients(1), endless)
	first := call(t, listener.Addr().String(), "a\n")
	job.Await("a")
	_, err := call(t, listener.Addr().String(), "").Read(make([]byte, 1))
	require.Error(t, err)
	job.AwaitLog("raise the limit with WithMaxClients")
	send(t, first, "b\n")
	job.Await("b")
	assert.Equal(t, []string{"a", "b"}, job.Stop())
}

package testserver

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Relay stands between clients and a server, and edits what the clients send.
type Relay struct {
	listener net.Listener
	mu       sync.Mutex
	conns    []net.Conn
}

// NewRelay relays to a host:port until the test ends. Each read from a client
// is replaced by what edit returns for it.
func NewRelay(t testing.TB, server string, edit func(message []byte) []byte) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &Relay{listener: listener}
	t.Cleanup(r.Close)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client, server, edit)
		}
	}()
	return r
}

func (r *Relay) serve(client net.Conn, address string, edit func([]byte) []byte) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	r.mu.Lock()
	r.conns = append(r.conns, server)
	r.mu.Unlock()
	go func() {
		defer server.Close()
		buffer := make([]byte, 64<<10)
		for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
			_, _ = server.Write(edit(buffer[:n])) // a failure ends the copy below
		}
	}()
	_, _ = io.Copy(client, server) // until either side hangs up
}

// Addr returns the host:port for clients.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Cut breaks the open connections.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.conns = nil
}

// Close breaks the open connections and refuses new ones.
func (r *Relay) Close() {
	r.listener.Close()
	r.Cut()
}

package testserver

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Relay stands between clients and a server. It can edit what the clients send,
// and fail as a network does.
type Relay struct {
	listener net.Listener
	mu       sync.Mutex
	conns    []net.Conn
	refusing bool
	stall    chan struct{} // nil unless it is stalled, and closed when that ends
}

// NewRelay relays to a host:port until the test ends. Each read from a client
// is replaced by what edit returns for it, unless edit is nil.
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
	defer server.Close()
	if r.admit(server) {
		go r.pass(client, server, edit)
		r.pass(server, client, nil)
	}
}

func (r *Relay) admit(server net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, server)
	return !r.refusing
}

// pass copies in one direction until the sender closes its connection, and then closes the other.
func (r *Relay) pass(from, to net.Conn, edit func([]byte) []byte) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		r.awaitFlow()
		if err != nil {
			return
		}
		message := buffer[:n]
		if edit != nil {
			message = edit(message)
		}
		_, _ = to.Write(message) // A failure also ends the copy in the other direction.
	}
}

func (r *Relay) awaitFlow() {
	r.mu.Lock()
	stall := r.stall
	r.mu.Unlock()
	if stall != nil {
		<-stall
	}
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

// Refuse breaks the open connections, and each new one until Mend.
func (r *Relay) Refuse() {
	r.mu.Lock()
	r.refusing = true
	r.mu.Unlock()
	r.Cut()
}

// Stall lets nothing through until Mend, and tells neither side. What was sent
// meanwhile then arrives, even if its sender has given up.
func (r *Relay) Stall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stall == nil {
		r.stall = make(chan struct{})
	}
}

// Mend undoes Refuse and Stall.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stall != nil {
		close(r.stall)
	}
	r.refusing, r.stall = false, nil
}

// Close breaks the open connections and refuses new ones.
func (r *Relay) Close() {
	r.listener.Close()
	r.Cut()
	r.Mend()
}

package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/internal/retry"
)

// Listen reads from every client that connects to addr. Each client's lines
// keep their order and never mix with another's. There is no authentication:
// "localhost:9999" admits this machine, and ":9999" the whole network. With
// [stream.Config].Once, it ends when clients have come and all have gone.
func Listen(addr string) *Source {
	return &Source{run: func(ctx context.Context, r receiver) error {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return fmt.Errorf(`cannot listen on %q; give a free port on this machine, as in "localhost:9999": %w`, addr, err)
		}
		return Serve(listener).run(ctx, r)
	}}
}

// Serve is like [Listen] for a listener that is already open, such as one on
// port 0 or one that speaks TLS. Reading closes it, so it serves one run.
func Serve(listener net.Listener) *Source {
	return &Source{run: func(ctx context.Context, r receiver) error {
		s := server{receiver: r, listener: listener}
		return s.run(ctx)
	}}
}

type server struct {
	receiver
	listener net.Listener
	clients  atomic.Int64
	warned   time.Time // When the last warning of a refused client was logged.
}

func (s *server) run(ctx context.Context) error {
	s.log.Info("listening", "addr", s.listener.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	// The delay lets in the clients that have connected but are not accepted yet.
	context.AfterFunc(ctx, func() { time.AfterFunc(lines.Grace, func() { s.listener.Close() }) })
	for conn := s.accept(ctx); conn != nil; conn = s.accept(ctx) {
		if s.clients.Load() >= int64(s.maxClients) {
			s.turnAway(conn)
			continue
		}
		s.clients.Add(1)
		group.Go(func() error {
			defer s.leave()
			_, err := s.receive(ctx, conn)
			return err
		})
	}
	return group.Wait()
}

// accept returns the next client, or nil when there will be no more. It retries temporary failures,
// such as running out of file descriptors.
func (s *server) accept(ctx context.Context) net.Conn {
	var backoff retry.Backoff
	for {
		conn, err := s.listener.Accept()
		if err == nil {
			return conn
		}
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		s.log.Warn("cannot accept a client; retrying", "cause", err)
		if backoff.Wait(ctx) != nil {
			return nil
		}
	}
}

func (s *server) turnAway(conn net.Conn) {
	if time.Since(s.warned) > time.Second {
		s.warned = time.Now()
		s.log.Warn("turning clients away; raise the limit with WithMaxClients", "limit", s.maxClients, "peer", conn.RemoteAddr().String())
	}
	conn.Close()
}

// leave counts a client out. With Config.Once it closes the listener after the last client, unless
// another connects within the grace period.
func (s *server) leave() {
	if s.clients.Add(-1) == 0 && s.feed.Once() {
		time.AfterFunc(lines.Grace, func() {
			if s.clients.Load() == 0 {
				s.listener.Close()
			}
		})
	}
}

package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/weirstream/weir/internal/retry"
)

// dialTimeout bounds how long a host that never answers goes unreported.
const dialTimeout = 5 * time.Second

// Dial reads from the server at addr, such as `nc -lk 9999` at "localhost:9999".
// It waits for a server that is not up yet and reconnects whenever the
// connection ends, with backoff. A malformed address or a host that does not
// exist is an error. With [stream.Config].Once, it ends with its first connection.
func Dial(addr string) *Source {
	return &Source{run: func(ctx context.Context, r receiver) error {
		d := dialer{receiver: r, addr: addr}
		return d.run(ctx)
	}}
}

type dialer struct {
	receiver
	addr      string
	backoff   retry.Backoff
	connected bool // It has connected at least once, so the address is right.
}

func (d *dialer) run(ctx context.Context) error {
	if _, port, err := net.SplitHostPort(d.addr); err != nil || port == "" || port == "0" {
		return fmt.Errorf(`cannot dial %q; give a host and a port, as in "localhost:9999"`, d.addr)
	}
	for {
		conn, err := d.connect(ctx)
		if conn == nil {
			return err
		}
		heard, err := d.receive(ctx, conn)
		if err != nil || d.feed.Once() || ctx.Err() != nil {
			return err
		}
		if heard { // A server that only hangs up is tried less and less often.
			d.backoff.Reset()
		}
		d.log.Warn("connection ended; reconnecting", "addr", d.addr)
		_ = d.backoff.Wait(ctx) // If ctx has ended, connect returns at once.
	}
}

// connect waits for the server. It returns nil, nil if the job stops first.
func (d *dialer) connect(ctx context.Context) (net.Conn, error) {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", d.addr)
		switch {
		case err == nil:
			d.connected = true
			d.log.Info("connected", "addr", d.addr)
			return conn, nil
		case !d.connected && mistyped(err):
			return nil, fmt.Errorf("cannot dial %q; check the host and port: %w", d.addr, err)
		case attempt%10 == 1 && ctx.Err() == nil:
			d.log.Warn("waiting for the server", "addr", d.addr, "cause", err)
		}
		_ = d.backoff.Wait(ctx) // If ctx has ended, the loop's condition stops it.
	}
	return nil, nil
}

// mistyped reports whether err blames the address rather than the server.
func mistyped(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	_, ok := errors.AsType[*net.AddrError](err)
	return ok
}

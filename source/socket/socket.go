// Package socket reads lines of text from TCP connections. [Dial] is Spark's
// socketTextStream; [Listen] is its mirror image, for many senders.
//
// A record is a line without its ending, which is LF, CRLF or CR. A last line
// with no ending counts when its sender closes the connection. A line that is
// invalid or too long is a bad record: a dead letter if the job keeps those, and
// otherwise logged, counted and dropped. The connection goes on.
//
// A socket cannot be read again. A graceful stop counts what was already sent,
// but a crash loses what arrived since the job last saved its input.
package socket

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/weirstream/weir/internal/connector/lines"
	"github.com/weirstream/weir/internal/engine/memory"
	"github.com/weirstream/weir/stream"
)

// A Source is a [stream.Source] of the lines that arrive over TCP. Making one
// does no I/O.
type Source struct {
	options    lines.Options
	maxClients int
	run        func(context.Context, receiver) error
}

// WithEncoding returns a source with another encoding, such as "gbk" or "utf-16le".
// The default is UTF-8, which is the fastest. A byte order mark at the start of a
// connection overrides it.
func (s Source) WithEncoding(name string) *Source {
	s.options.Encoding = name
	return &s
}

// WithMaxLine returns a source with another longest line: 16 MiB by default. The
// unfinished lines of over 64 KiB on all connections share twice that, or 1/16 of
// the process's memory if that is more. One that finds no room counts as too long.
func (s Source) WithMaxLine(bytes int) *Source {
	s.options.MaxLine = bytes
	return &s
}

// WithMaxClients returns a source with another limit on the clients that [Listen]
// and [Serve] hold at once: 10,000 by default. Any more are logged and disconnected.
func (s Source) WithMaxClients(n int) *Source {
	s.maxClients = n
	return &s
}

const defaultMaxClients = 10_000

// Read implements [stream.Source].
func (s *Source) Read(ctx context.Context, feed *stream.Feed[string]) error {
	format, err := s.options.Format()
	if s.maxClients < 0 {
		err = fmt.Errorf("the client limit %d is negative; give WithMaxClients a number of connections", s.maxClients)
	}
	if err == nil {
		err = s.run(ctx, receiver{format.Sharing(memory.Total() / 16), feed, feed.Logger(), cmp.Or(s.maxClients, defaultMaxClients)})
	}
	if err != nil {
		return fmt.Errorf("socket: %w", err)
	}
	return nil
}

// A receiver passes the lines of connections to a feed.
type receiver struct {
	format     lines.Format
	feed       *stream.Feed[string]
	log        *slog.Logger
	maxClients int
}

// receive reads conn to its end, closes it, and reports whether anything came.
// It fails only if the run has: a broken connection is merely logged.
func (r receiver) receive(ctx context.Context, conn net.Conn) (heard bool, _ error) {
	defer conn.Close()
	peer := conn.RemoteAddr().String()
	drop := func(err error) { r.feed.Reject(fmt.Errorf("socket: %s: %w", peer, err)) }
	for block, err := range r.format.Live(ctx, conn, drop) {
		if err != nil {
			r.log.Warn("connection broke", "peer", peer, "cause", err)
			break
		}
		heard = true
		if err := r.feed.EmitBlock(blockOf(peer, block)); err != nil {
			return heard, err
		}
	}
	return heard, nil
}

func blockOf(peer string, block lines.Block) stream.Block[string] {
	decode := func(_ context.Context, scratch []string, emit func([]string), reject func(stream.BadRecord) error) error {
		return block.Decode(scratch, emit, func(bad lines.BadLine) error {
			err := fmt.Errorf("socket: %s, byte %d: %w", peer, bad.Offset, bad.Err)
			return reject(stream.BadRecord{Partition: peer, Offset: bad.Start, Data: bad.Data, Err: err})
		})
	}
	return stream.Block[string]{Size: block.Size(), TryDecode: decode}
}

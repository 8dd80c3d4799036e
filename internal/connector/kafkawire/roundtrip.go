package kafkawire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/data/codec"
)

// maxReply guards against a garbled length. No valid response comes near it.
const maxReply = 1 << 30

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// A roundTrip carries one kmsg request over a connection of kafka-go's.
//
// A cancelled call of the transport returns while RawExchange is still running, so response may be
// read only after a success.
type roundTrip struct {
	request  kmsg.Request
	response kmsg.Response
}

var _ protocol.RawExchanger = (*roundTrip)(nil)

func (x *roundTrip) ApiKey() protocol.ApiKey { //nolint:revive // kafka-go's spelling.
	return protocol.ApiKey(x.request.Key())
}

func (x *roundTrip) Required(map[protocol.ApiKey]int16) bool { return true }

func (x *roundTrip) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	id := rand.Int32()
	if _, err := conn.Write(formatter.AppendRequest(nil, x.request, id)); err != nil {
		return nil, err
	}
	body, err := readReply(conn, id)
	if err != nil {
		return nil, err
	}
	x.response = x.request.ResponseKind()
	if x.response.IsFlexible() {
		if body, err = skipTags(body); err != nil {
			return nil, err
		}
	}
	return x, x.response.ReadFrom(body)
}

// readReply reads into a new buffer every time, since records point into it.
func readReply(conn io.Reader, id int32) ([]byte, error) {
	var header [8]byte
	if _, err := io.ReadFull(conn, header[:]); err != nil {
		return nil, err
	}
	size, replyID := binary.BigEndian.Uint32(header[:4]), int32(binary.BigEndian.Uint32(header[4:]))
	if size < 4 || size > maxReply || replyID != id {
		return nil, fmt.Errorf("got a reply of %d bytes to request %d, having sent request %d", size, replyID, id)
	}
	body := make([]byte, size-4)
	_, err := io.ReadFull(conn, body)
	return body, err
}

// skipTags steps over the tagged fields that end a reply's header.
func skipTags(body []byte) ([]byte, error) {
	s := codec.Reader{Bytes: body}
	for n := s.Uint(); n > 0 && s.Err == nil; n-- {
		s.Uint()
		s.Blob()
	}
	if s.Err != nil {
		return nil, errors.New("the reply's header is cut short")
	}
	return s.Bytes, nil
}

// Package preamble has the names that the documentation uses without declaring them.
// Each Go block is type-checked as a function at the end of this file.
package preamble

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/cluster"
	"github.com/weirstream/weir/monitor"
	"github.com/weirstream/weir/sink"
	"github.com/weirstream/weir/sink/kafkasink"
	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/sink/sqlsink"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/state/hbasestore"
	"github.com/weirstream/weir/state/redisstore"
	"github.com/weirstream/weir/state/s3store"
	"github.com/weirstream/weir/state/sqlstore"
	"github.com/weirstream/weir/state/zkstore"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/text"
	"github.com/weirstream/weir/window"
)

type (
	Order struct {
		Shop  string
		Cents int
		At    time.Time
	}
	OldOrder struct {
		Shop  string
		Cents int32
	}
	Total    struct{ Cents int64 }
	OldTotal struct{ Cents int32 }

	schema interface{ Unmarshal([]byte, *Order) error }

	count = stream.Pair[string, int]
)

var (
	t   *testing.T
	ctx context.Context

	brokers  []string
	client   redis.UniversalClient
	db       *sql.DB
	mux      *http.ServeMux
	registry interface {
		Schema(context.Context, []byte) (schema, error)
	}
	roots          *x509.CertPool
	transport      http.RoundTripper
	user, password string

	job     *stream.Job
	store   state.Store
	queries kafka.Config
	source  stream.Source[Order]
	upsert  sqlsink.Upsert
	batch   stream.Batch[count]

	s, words                   stream.Stream[string]
	a, b, counts, hot, hottest stream.Keyed[string, int]
	totals                     = counts.RunningReduceByKey("totals", stream.Sum)
	sumOfLastTwo               func(stream.Stream[int]) stream.Stream[int]
)

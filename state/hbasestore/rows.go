package hbasestore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/weirstream/weir/internal/retry"
	"github.com/weirstream/weir/state"
)

const (
	dataFamily, valueColumn = "data", dataFamily + ":value"
	metaFamily, sumColumn   = "meta", metaFamily + ":sum"
)

// A cellSet is the gateway's form for rows. All bytes travel as base64.
type cellSet struct {
	Rows []row `json:"Row"`
}

type row struct {
	Key   []byte `json:"key"`
	Cells []cell `json:"Cell"`
}

type cell struct {
	Column []byte `json:"column"`
	Value  []byte `json:"$"`
}

func newRow(key string, data []byte, more ...cell) cellSet {
	cells := []cell{{[]byte(valueColumn), data}, {[]byte(sumColumn), sum(data)}}
	return cellSet{[]row{{[]byte(key), append(cells, more...)}}}
}

func sum(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

// expectedSum is empty for no head, since HBase takes that to mean no cell.
func expectedSum(head []byte) []byte {
	if head == nil {
		return nil
	}
	return sum(head)
}

func (t *table) put(ctx context.Context, key string, data []byte) error {
	return t.call(ctx, http.MethodPut, t.path(key), newRow(key, data), nil)
}

// checkAndPut writes a row if it holds old. The gateway takes the last cell for
// the condition.
func (t *table) checkAndPut(ctx context.Context, key string, old, data []byte) error {
	condition := cell{[]byte(sumColumn), expectedSum(old)}
	err := t.call(ctx, http.MethodPut, t.path(key)+"?check=put", newRow(key, data, condition), nil)
	if errors.Is(err, errNotModified) {
		return state.ErrConflict
	}
	return err
}

func (t *table) delete(ctx context.Context, key string) error {
	return t.call(ctx, http.MethodDelete, t.path(key), nil, nil)
}

// get scans for one row. Asking for the row itself would not do: the gateway
// says 404 alike for a missing row, a missing table and a damaged file.
func (t *table) get(ctx context.Context, key, column string) ([]byte, error) {
	rows, err := t.scan(ctx, key, key+"!", column) // "!" sorts before any character that a key may hold.
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, fmt.Errorf("row %s: %w", key, state.ErrNotFound)
	case len(rows[0].Cells) != 1:
		return nil, errNotGateway
	}
	return rows[0].Cells[0].Value, nil
}

// suffixes returns the rest of each key that starts with prefix, which ends
// with a colon.
func (t *table) suffixes(ctx context.Context, prefix string) (suffixes []string, err error) {
	rows, err := t.scan(ctx, prefix, strings.TrimSuffix(prefix, ":")+";", sumColumn)
	for _, row := range rows {
		suffixes = append(suffixes, strings.TrimPrefix(string(row.Key), prefix))
	}
	return suffixes, err
}

// scan returns a column of the rows from start up to end. It keeps no scanner
// open between requests, so it works through a load balancer.
func (t *table) scan(ctx context.Context, start, end, column string) ([]row, error) {
	query := url.Values{"startrow": {start}, "endrow": {end}, "column": {column}}
	var found cellSet
	if err := t.call(ctx, http.MethodGet, t.path("*?"+query.Encode()), nil, &found); err != nil {
		return nil, t.explainScan(ctx, err)
	}
	if found.Rows == nil { // A gateway sends an empty list when it finds no rows.
		return nil, errNotGateway
	}
	return found.Rows, nil
}

// explainScan looks for a cause in the schema, since the gateway answers any
// failed scan with a bare 500.
func (t *table) explainScan(ctx context.Context, err error) error {
	if !errors.Is(err, errInternal) {
		return err
	}
	if cause := t.inspect(ctx); retry.IsPermanent(cause) {
		return cause
	}
	return fmt.Errorf("%w; see the gateway's log, and that the table is enabled and this user may read it", err)
}

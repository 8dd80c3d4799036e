package hbasestore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/weirstream/weir/internal/retry"
)

// A table is checked, and created if need be, before its first use. It is never created later,
// because a lost table would then look like a job with no checkpoint.
type table struct {
	gateway
	name string

	checking *semaphore.Weighted
	found    atomic.Bool // whether a check has passed
}

type schema struct {
	Families   []family `json:"ColumnSchema"`
	Durability string   `json:"DURABILITY,omitempty"`
}

type family struct {
	Name string `json:"name"`
	TTL  string `json:"TTL,omitempty"`
}

const forever = "2147483647"

var families = []family{{Name: dataFamily}, {Name: metaFamily}}

func (t *table) path(rest string) string { return "/" + t.name + "/" + rest }

// use runs an operation once a check has passed.
func (t *table) use(ctx context.Context, operation func() error) error {
	if !t.found.Load() {
		if err := t.Check(ctx); err != nil {
			return err
		}
	}
	return t.named(operation())
}

func (t *table) named(err error) error {
	if err != nil {
		return fmt.Errorf("hbasestore: table %s at %s: %w", t.name, t.root, err)
	}
	return nil
}

// Check refuses a server that is not a gateway, and a table that may lose data.
// It waits for a table that is still being created.
func (t *table) Check(ctx context.Context) error {
	if err := t.greet(ctx); err != nil {
		return t.named(err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return t.named(retry.Do(ctx, slog.New(slog.DiscardHandler), "", func() error { return t.prepare(ctx) }))
}

func (t *table) prepare(ctx context.Context) error {
	if err := t.checking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.checking.Release(1)
	err := t.inspect(ctx)
	if errors.Is(err, errNoTable) && !t.found.Load() {
		err = t.create(ctx)
	}
	if err == nil {
		_, err = t.scan(ctx, "!", "!!", sumColumn) // This finds nothing, but succeeds only once the table is online.
	}
	if err == nil {
		t.found.Store(true)
	}
	return err
}

// create uses POST. The gateway cannot be told to create only, and if the table
// has appeared just now, PUT would replace its whole schema.
func (t *table) create(ctx context.Context) error {
	return t.call(ctx, http.MethodPost, t.path("schema"), schema{Families: families}, nil)
}

func (t *table) inspect(ctx context.Context) error {
	var found schema
	if err := t.call(ctx, http.MethodGet, t.path("schema"), nil, &found); err != nil {
		return err
	}
	return found.check()
}

func (s schema) check() error {
	if s.Durability == "SKIP_WAL" || s.Durability == "ASYNC_WAL" {
		return permanent("its DURABILITY is %s, so a crash would lose commits; alter that to SYNC_WAL", s.Durability)
	}
	for _, want := range families {
		i := slices.IndexFunc(s.Families, func(f family) bool { return f.Name == want.Name })
		if i < 0 {
			return errNoFamily
		}
		if ttl := s.Families[i].TTL; ttl != "" && ttl != forever {
			return permanent("the column family %q has a TTL of %s s, so checkpoints would expire; alter that to FOREVER", want.Name, ttl)
		}
	}
	return nil
}

package state_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

var errSettings = errors.New("the server's settings are wrong")

// A usersStore has the checks of a store on a server, and can be found behind a wrapper.
type usersStore struct {
	state.Store
	check, persistence error
}

func (s usersStore) Check(context.Context) error            { return s.check }
func (s usersStore) CheckPersistence(context.Context) error { return s.persistence }

func (s usersStore) Get(ctx context.Context, job, name string) ([]byte, error) {
	if name == state.SelfBlob {
		return nil, state.Self(s)
	}
	return s.Store.Get(ctx, job, name)
}

// An annotating store hides the optional methods of another, and wraps its errors.
type annotating struct{ state.Store }

func (s annotating) Get(ctx context.Context, job, name string) ([]byte, error) {
	data, err := s.Store.Get(ctx, job, name)
	if err != nil {
		return nil, fmt.Errorf("getting %s: %w", name, err)
	}
	return data, nil
}

func runOn(t *testing.T, store state.Store, source stream.Source[string]) error {
	job := stream.NewJob("job", stream.Config{Checkpoint: annotating{store}, Logger: slog.New(slog.DiscardHandler)})
	job.Read("in", source).Count().Publish("count")
	return job.Run(t.Context())
}

func TestAWrapperDoesNotHideAStoresCheck(t *testing.T) {
	assert.ErrorIs(t, runOn(t, usersStore{Store: state.Fake(), check: errSettings}, file.Read("store.go")), errSettings)
}

func TestOnlyInputThatCannotBeReadAgainNeedsPersistence(t *testing.T) {
	store := usersStore{Store: state.Fake(), persistence: errSettings}
	assert.NoError(t, runOn(t, store, file.Read("store.go")))

	reader, channel := strings.NewReader("unread\n"), make(chan string)
	close(channel)
	for _, source := range []stream.Source[string]{file.Reader(reader), file.Read(os.DevNull), stream.Channel(channel)} {
		assert.ErrorIs(t, runOn(t, store, source), errSettings)
	}
	assert.Equal(t, reader.Size(), int64(reader.Len()))
}

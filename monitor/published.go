package monitor

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/stream"
)

const (
	usualLimit    = 100
	greatestLimit = 1000
)

// limitOf returns how many rows a request wants.
func limitOf(r *http.Request) int {
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil || limit < 0 {
		return usualLimit
	}
	return min(limit, greatestLimit)
}

type sample struct {
	Batch   int64             `json:"batch"`
	Time    time.Time         `json:"time,omitzero"`
	Total   int               `json:"total"`
	State   bool              `json:"state"`
	Records []json.RawMessage `json:"records"`
	// Elsewhere is set if other members of a cluster hold some or all of the result.
	Elsewhere bool `json:"elsewhere,omitzero"`
}

func (m *Monitor) servePublished(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	result, found := m.recorder.tally().published[query.Get("name")]
	switch {
	case !found:
		http.Error(w, "nothing is published under that name; status.json lists the names", http.StatusNotFound)
	case query.Has("key"):
		serveKey(w, result, query.Get("key"))
	default:
		writeJSON(w, sampleOf(result, limitOf(r), m.job.Status()))
	}
}

func sampleOf(result stream.Published, limit int, status stream.Status) sample {
	taken := result.Sample(limit)
	s := sample{Batch: taken.Batch, Time: taken.Time, Total: taken.Total, State: isState(result), Records: []json.RawMessage{}}
	s.Elsewhere = elsewhere(status, s.State)
	for _, record := range taken.Records {
		s.Records = append(s.Records, encode(record, sampledBytes))
	}
	if s.State { // A state has no order of its own.
		slices.SortFunc(s.Records, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	}
	return s
}

func isState(result stream.Published) bool {
	_, err := result.Find(func(any) error { return errors.New("no key") })
	return !errors.Is(err, errors.ErrUnsupported)
}

// serveKey answers with a key's pair, or with null.
func serveKey(w http.ResponseWriter, result stream.Published, text string) {
	pair, err := result.Find(func(key any) error { return decodeKey(text, key) })
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		http.Error(w, "only a published state has keys to look up", http.StatusBadRequest)
	case err != nil:
		http.Error(w, "that is not a key of this state: "+err.Error(), http.StatusBadRequest)
	default:
		writeJSON(w, encode(pair, foundBytes))
	}
}

// decodeKey uses text as it is if the key is a string, and parses it as JSON for any other key.
func decodeKey(text string, key any) error {
	asString, _ := json.Marshal(text) // any string can be
	if json.Unmarshal(asString, key) == nil {
		return nil
	}
	return json.Unmarshal([]byte(text), key)
}

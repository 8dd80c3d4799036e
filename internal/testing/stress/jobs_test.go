//go:build chaos && linux

package stress

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/source/socket"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/stream/streamtest"
	"github.com/weirstream/weir/window"
)

type records = stream.Stream[record]

const keysPerPane = 1000

// longWindow slides seldom enough that emitting all of it each time leaves room for the input.
var longWindow = window.Sliding(time.Hour, 30*time.Second)

// pipelines keep their state under the name "hoard".
var pipelines = map[string]func(records, trial){
	"int keys":      func(s records, _ trial) { discard(totals(s, byNumber).Stream) },
	"short keys":    func(s records, _ trial) { discard(totals(s, byName).Stream) },
	"100-byte keys": func(s records, _ trial) { discard(totals(s, byLongName).Stream) },
	"TTL":           func(s records, _ trial) { discard(totals(s, byNumber).WithTTL(time.Hour).Stream) },
	"timers": func(s records, _ trial) {
		discard(s.MapToPair(byNumber).MapWithState("hoard", remind).OnTimer(func(int, *stream.State[int]) int { return 0 }).Stream)
	},
	"Dedupe": func(s records, _ trial) { discard(s.Dedupe("hoard", func(r record) int { return r.Key }, time.Hour)) },
	"values": func(s records, _ trial) {
		texts := s.MapToPair(func(r record) (int, string) { return r.Key, r.Text })
		discard(texts.RunningReduceByKey("hoard", func(_, latest string) string { return latest }).Stream)
	},
	"record window": func(s records, _ trial) { discard(s.Window("hoard", longWindow)) },
	"keyed window": func(s records, _ trial) {
		discard(s.MapToPair(byNumber).ReduceByKeyAndWindow("hoard", stream.Sum, longWindow).Stream)
	},
	"stuck watermark": func(s records, _ trial) {
		discard(onTime(s, func(record) int { return 0 }, time.Second).MapToPair(byNumber).MapWithState("hoard", remind).Stream)
	},
	"sparse windows": func(s records, _ trial) {
		slide(onTime(s, func(r record) int { return r.Key }, 365*24*time.Hour).MapToPair(byNumber), 1)
	},
	"event-time panes": func(s records, tr trial) {
		timely := onTime(s, func(r record) int { return r.Key / keysPerPane }, time.Second)
		slide(timely.MapToPair(func(r record) (int, int) { return r.Key % keysPerPane, 1 }), tr.Size)
	},
}

func byNumber(r record) (int, int)      { return r.Key, 1 }
func byName(r record) (string, int)     { return "user-" + strconv.Itoa(r.Key), 1 }
func byLongName(r record) (string, int) { return fmt.Sprintf("%0100d", r.Key), 1 }

func totals[K comparable](s records, pair func(record) (K, int)) stream.Stateful[K, int] {
	return s.MapToPair(pair).RunningReduceByKey("hoard", stream.Sum)
}

func remind(_, value int, state *stream.State[int]) int {
	state.Set(value)
	state.SetTimer(state.Time().Add(time.Hour))
	return value
}

func slide(s stream.Keyed[int, int], panes int) {
	discard(s.ReduceByKeyAndWindow("hoard", stream.Sum, window.Sliding(time.Duration(panes)*time.Second, time.Second)).Stream)
}

func onTime(s records, second func(record) int, lateness time.Duration) records {
	timely, late := s.EventTime("time", func(r record) time.Time { return time.Unix(int64(1e9+second(r)), 0) }, stream.Waiting{Lateness: lateness, Idle: -1})
	discard(late)
	return timely
}

func discard[T any](s stream.Stream[T]) {
	s.Count().ForEachBatch(func(context.Context, stream.Batch[int]) error { return nil })
}

// drivers are the jobs that have input of their own.
var drivers = map[string]func(trial, stream.Config, func(stream.Report)) error{"panes": tickPanes, "sockets": readSockets, "partitions": readKafka}

func tickPanes(tr trial, config stream.Config, listen func(stream.Report)) error {
	config.Once, config.Checkpoint = false, nil // for the harness's own, in memory
	h := streamtest.New(config)
	h.Subscribe(listen)
	in := h.Input[int]()
	h.Deploy(func(job *stream.Job) {
		slide(job.Read("in", in).MapToPair(func(key int) (int, int) { return key, 1 }), tr.Size)
	})
	keys := make([]int, keysPerPane)
	for i := range keys {
		keys[i] = i
	}
	for range tr.Records / keysPerPane {
		in.Add(keys...)
		if err := h.Tick(); err != nil {
			return err
		}
	}
	return h.Stop()
}

func readKafka(tr trial, config stream.Config, listen func(stream.Report)) error {
	job := stream.NewJob(tr.Name, config)
	job.Subscribe(listen)
	discard(job.Read("in", kafka.Read(kafka.Config{Brokers: tr.Brokers, Topics: []string{tr.Topic}, Timeout: time.Minute}, kafka.Value)))
	return job.Run(context.Background())
}

func readSockets(tr trial, config stream.Config, listen func(stream.Report)) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	job := stream.NewJob(tr.Name, config)
	job.Subscribe(listen)
	discard(job.Read("in", socket.Serve(listener)))
	var group errgroup.Group
	group.Go(func() error { return job.Run(context.Background()) })
	group.Go(func() error { return sendLines(tr, listener.Addr().String()) })
	return group.Wait()
}

// sendLines has every connection open, and in the middle of a line, at once.
func sendLines(tr trial, addr string) (err error) {
	conns, text := make([]net.Conn, tr.Size), []byte(strings.Repeat("x", tr.Text))
	for i := range conns {
		if conns[i], err = net.Dial("tcp", addr); err != nil {
			return err
		}
		defer conns[i].Close()
	}
	for range tr.Records / tr.Size {
		for _, part := range [][]byte{text, {'\n'}} {
			for _, conn := range conns {
				if _, err := conn.Write(part); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Package bench times pipelines through the public API, on text in memory.
package bench

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/bench/internal/corpus"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

type (
	lines  = stream.Stream[string]
	counts = stream.Keyed[string, int]
)

func one(word string) (string, int) { return word, 1 }

func countWords(s lines) counts {
	return s.FlatMapAppend(text.AppendWords).MapToPair(one).ReduceByKey(stream.Sum)
}

func countFields(s lines) counts {
	return s.FlatMap(strings.Fields).MapToPair(one).ReduceByKey(stream.Sum)
}

type input struct {
	text  []byte
	words int
}

func generate(t testing.TB, words *corpus.Corpus, size int) input {
	var text bytes.Buffer
	n, err := words.Write(&text, size)
	require.NoError(t, err)
	return input{text.Bytes(), n}
}

// count runs a pipeline over the input, and checks that it counts every word.
func (in input) count(t testing.TB, pipeline func(lines) counts) {
	job, total := stream.NewJob("bench", stream.Config{Checkpoint: state.Memory()}), 0
	pipeline(job.Read("text", file.Reader(bytes.NewReader(in.text)))).
		ForEachBatch(func(_ context.Context, batch stream.Batch[stream.Pair[string, int]]) error {
			for _, word := range batch.Records {
				total += word.Value
			}
			return nil
		})
	require.NoError(t, job.Run(t.Context()))
	require.Equal(t, in.words, total)
}

func TestWordCountDoesNotAllocateForEachRecord(t *testing.T) {
	in := generate(t, corpus.Zipf(1000), 16<<20)
	allocations := testing.AllocsPerRun(1, func() { in.count(t, countWords) })
	assert.Less(t, allocations, float64(bytes.Count(in.text, []byte("\n")))/20)
}

func BenchmarkWordCount(b *testing.B) {
	for _, test := range []struct {
		name     string
		corpus   *corpus.Corpus
		pipeline func(lines) counts
	}{
		{"zipf", corpus.Zipf(100_000), countWords},
		{"zipf with strings.Fields", corpus.Zipf(100_000), countFields},
		{"uniform", corpus.Uniform(2_000_000), countWords},
		{"chinese", corpus.Chinese(100_000), countWords},
	} {
		b.Run(test.name, func(b *testing.B) {
			in := generate(b, test.corpus, 100e6)
			b.SetBytes(int64(len(in.text)))
			b.ReportAllocs()
			for b.Loop() {
				in.count(b, test.pipeline)
			}
			b.ReportMetric(float64(in.words*b.N)/b.Elapsed().Seconds()/1e6, "Mwords/s")
		})
	}
}

// BenchmarkSources times the sources that need no server or file.
func BenchmarkSources(b *testing.B) {
	numbers := make([]int, 1_000_000)
	for name, open := range map[string]func() stream.Source[int]{
		"Queue": func() stream.Source[int] { return stream.Queue(numbers) },
		"Channel": func() stream.Source[int] {
			c := make(chan int, 1024)
			go func() {
				defer close(c)
				for _, n := range numbers {
					c <- n
				}
			}()
			return stream.Channel(c)
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job := stream.NewJob("bench", stream.Config{})
				job.Read("numbers", open()).Count().Publish("count")
				require.NoError(b, job.Run(b.Context()))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(numbers)), "ns/record")
		})
	}
}

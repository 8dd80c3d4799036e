package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/weirstream/weir/bench/internal/corpus"
)

// A recipe makes the lines of an input. They are the same every time, so a
// shorter input is a prefix of a longer one.
type recipe struct {
	// name finds the input in the cache, so it must change when the lines do.
	name string
	// start returns a function to call with 0, 1, 2… for each line in turn.
	start func() (func(i int) string, error)
}

var (
	zipf    = drawn("zipf", corpus.Zipf, 100_000, (*corpus.Corpus).Line)
	uniform = drawn("uniform", corpus.Uniform, 2_000_000, (*corpus.Corpus).Line)
	chinese = drawn("chinese", corpus.Chinese, 100_000, (*corpus.Corpus).Line)
	queries = drawn("queries", corpus.Zipf, 100_000, (*corpus.Corpus).Word)
)

func drawn(name string, from func(int) *corpus.Corpus, words int, draw func(*corpus.Corpus) string) recipe {
	return recipe{name, func() (func(int) string, error) {
		c := from(words)
		return func(int) string { return draw(c) }, nil
	}}
}

var regions = []string{"eu-west", "eu-north", "us-east", "us-west", "ap-south", "ap-east", "sa-east", "af-south"}

var orders = recipe{"orders", func() (func(int) string, error) {
	random := rand.New(rand.NewPCG(1, 2))
	return func(i int) string {
		return fmt.Sprintf(`{"id":%d,"shop":"shop-%04d","region":%q,"customer":"c-%06d","cents":%d,"items":%d,"at":%d}`,
			i, random.IntN(5000), regions[random.IntN(len(regions))], random.IntN(1e6),
			1+random.IntN(20_000), 1+random.IntN(9), 1767225600000+int64(i))
	}, nil
}}

// joinSide makes batches of "KEY AMOUNT", each in a random order. Four in five
// of a batch's keys are on both sides, and none is in another batch.
func joinSide(side byte, batchLines int) recipe {
	return recipe{fmt.Sprintf("join-%c-%d", side, batchLines), func() (func(int) string, error) {
		random := rand.New(rand.NewPCG(1, uint64(side)))
		var order []int
		return func(i int) string {
			place := i % batchLines
			if place == 0 {
				order = random.Perm(batchLines)
			}
			id := i - place + order[place]
			prefix := byte('k')
			if id%5 == 4 {
				prefix = side
			}
			return fmt.Sprintf("%c%09d %d", prefix, id, 1+random.IntN(10_000))
		}, nil
	}}
}

// Goloop is the word count that a Go programmer would write by hand: blocks of
// the file, strings.FieldsSeq, and a map for each core. It is a contestant of
// bench/suite.
package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/weirstream/weir/bench/internal/contest"
)

const blockSize = 256 << 10

func main() { contest.Main(map[string]contest.Pass{"words": words}) }

func words(args contest.Args) (result contest.Result, err error) {
	file, err := os.Open(args.File)
	if err != nil {
		return result, err
	}
	defer file.Close()
	count := countPlainly
	if args.Tuned {
		count = countThroughPointers
	}
	err = result.Time(func() error {
		total, err := countOnCores(file, args.Cores, count)
		for word, n := range total {
			result.Count(word, n)
		}
		return err
	})
	return result, err
}

func countOnCores(r io.Reader, cores int, count func(<-chan string) map[string]int) (map[string]int, error) {
	blocks := make(chan string, 2*cores)
	perCore := make([]map[string]int, cores)
	var workers sync.WaitGroup
	for i := range perCore {
		workers.Go(func() { perCore[i] = count(blocks) })
	}
	err := readBlocks(r, blocks)
	workers.Wait()

	total := perCore[0]
	for _, other := range perCore[1:] {
		for word, n := range other {
			total[word] += n
		}
	}
	return total, err
}

func countPlainly(blocks <-chan string) map[string]int {
	counts := map[string]int{}
	for block := range blocks {
		for word := range strings.FieldsSeq(block) {
			counts[word]++
		}
	}
	return counts
}

// countThroughPointers makes a known word cost a lookup and no assignment, and
// keeps its keys together instead of in the blocks that they came from.
func countThroughPointers(blocks <-chan string) map[string]int {
	counters := map[string]*int{}
	for block := range blocks {
		for word := range strings.FieldsSeq(block) {
			counter := counters[word]
			if counter == nil {
				counter = new(int)
				counters[strings.Clone(word)] = counter
			}
			*counter++
		}
	}
	counts := make(map[string]int, len(counters))
	for word, counter := range counters {
		counts[word] = *counter
	}
	return counts
}

// readBlocks sends whole lines, about a block at a time.
func readBlocks(r io.Reader, blocks chan<- string) error {
	defer close(blocks)
	var buffer bytes.Buffer
	for {
		_, err := io.CopyN(&buffer, r, blockSize)
		if errors.Is(err, io.EOF) {
			blocks <- buffer.String()
			return nil
		}
		if err != nil {
			return err
		}
		blocks <- string(buffer.Next(bytes.LastIndexByte(buffer.Bytes(), '\n') + 1))
	}
}

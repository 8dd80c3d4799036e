// Goloop is the word count that a Go programmer would write by hand: blocks of
// the file, strings.FieldsSeq, and a map for each core. It prints its result in
// the form of the wordcount example's -json.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
)

const blockSize = 256 << 10

func main() {
	tuned := flag.Bool("tuned", false, "count through pointers rather than with m[word]++")
	flag.Parse()
	file, err := os.Open(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	count := countPlainly
	if *tuned {
		count = countThroughPointers
	}

	blocks := make(chan string, 2*runtime.GOMAXPROCS(0))
	perCore := make([]map[string]int, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for i := range perCore {
		workers.Go(func() { perCore[i] = count(blocks) })
	}
	if err := readBlocks(file, blocks); err != nil {
		log.Fatal(err)
	}
	workers.Wait()

	total := perCore[0]
	for _, other := range perCore[1:] {
		for word, n := range other {
			total[word] += n
		}
	}
	if err := show(total); err != nil {
		log.Fatal(err)
	}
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

func show(total map[string]int) error {
	type record struct {
		Key   string `json:"key"`
		Value int    `json:"value"`
	}
	records := make([]record, 0, len(total))
	for word, n := range total {
		records = append(records, record{word, n})
	}
	return json.NewEncoder(os.Stdout).Encode(map[string][]record{"records": records})
}

// Goloop is the word count that a Go programmer would write by hand: blocks of
// the file, strings.FieldsSeq, and a map for each core. It prints its result in
// the form of the wordcount example's -json.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
)

const blockSize = 256 << 10

// Counters are pointers so that a known word costs a lookup and no assignment.
// That is faster than m[word]++, which would also keep every block alive.
type counts map[string]*int

func (c counts) add(word string, n int) {
	count := c[word]
	if count == nil {
		count = new(int)
		c[strings.Clone(word)] = count
	}
	*count += n
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: goloop FILE")
	}
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}

	blocks := make(chan string, 2*runtime.GOMAXPROCS(0))
	perCore := make([]counts, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for i := range perCore {
		mine := counts{}
		perCore[i] = mine
		workers.Go(func() {
			for block := range blocks {
				for word := range strings.FieldsSeq(block) {
					mine.add(word, 1)
				}
			}
		})
	}
	if err := readBlocks(file, blocks); err != nil {
		log.Fatal(err)
	}
	workers.Wait()

	total := perCore[0]
	for _, other := range perCore[1:] {
		for word, n := range other {
			total.add(word, *n)
		}
	}
	if err := show(total); err != nil {
		log.Fatal(err)
	}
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

func show(total counts) error {
	type record struct {
		Key   string `json:"key"`
		Value int    `json:"value"`
	}
	records := make([]record, 0, len(total))
	for word, n := range total {
		records = append(records, record{word, *n})
	}
	return json.NewEncoder(os.Stdout).Encode(map[string][]record{"records": records})
}

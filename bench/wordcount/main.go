// Wordcount times the wordcount example against bench/goloop, each as a whole
// process on the same file, and checks that they agree. Run it from the module.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/weirstream/weir/bench/internal/corpus"
)

var (
	kind      = flag.String("corpus", "zipf", "zipf (100k words), uniform (2M words) or chinese (100k terms)")
	megabytes = flag.Int("mb", 500, "the size of the generated file")
	input     = flag.String("file", "", "count this file instead of a generated one")
	runs      = flag.Int("runs", 7, "how many times to run each program")
)

func main() {
	flag.Parse()
	folder, err := os.MkdirTemp("", "weir-bench-")
	if err == nil {
		err = errors.Join(compare(folder), os.RemoveAll(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type program struct {
	name    string
	command []string
	times   []time.Duration
	counts  map[string]int
}

func compare(folder string) error {
	const module = "github.com/weirstream/weir/"
	if out, err := exec.Command("go", "build", "-o", folder, module+"examples/wordcount", module+"bench/goloop").CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, out)
	}
	if *input == "" {
		*input = filepath.Join(folder, "input.txt")
		if err := generate(*input); err != nil {
			return err
		}
	}
	weir := &program{name: "weir", command: []string{filepath.Join(folder, "wordcount"), "-json", "-source", *input}}
	peers := []*program{
		{name: "go loop", command: []string{filepath.Join(folder, "goloop"), *input}},
		{name: "tuned go loop", command: []string{filepath.Join(folder, "goloop"), "-tuned", *input}},
	}
	for range max(*runs, 1) {
		if err := weir.run(folder); err != nil {
			return err
		}
		for _, peer := range peers {
			if err := peer.run(folder); err != nil {
				return err
			}
			if !maps.Equal(weir.counts, peer.counts) {
				return fmt.Errorf("weir and the %s gave different counts", peer.name)
			}
		}
	}
	fmt.Printf("%d distinct words, %d cores, median of %d runs; the counts agree\n", len(weir.counts), runtime.GOMAXPROCS(0), len(weir.times))
	fmt.Println(weir)
	for _, peer := range peers {
		fmt.Printf("%v; weir is %.2f times as fast\n", peer, peer.median()/weir.median())
	}
	return nil
}

func generate(path string) error {
	var words *corpus.Corpus
	switch *kind {
	case "zipf":
		words = corpus.Zipf(100_000)
	case "uniform":
		words = corpus.Uniform(2_000_000)
	case "chinese":
		words = corpus.Chinese(100_000)
	default:
		return fmt.Errorf("-corpus %q is not zipf, uniform or chinese", *kind)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = words.Write(file, *megabytes*1e6)
	return errors.Join(err, file.Sync(), file.Close())
}

// run times the program once, and adds up the batches that it printed.
func (p *program) run(folder string) error {
	out, err := os.Create(filepath.Join(folder, "output.json"))
	if err != nil {
		return err
	}
	defer out.Close()
	command := exec.Command(p.command[0], p.command[1:]...)
	command.Stdout, command.Stderr = out, os.Stderr
	runtime.GC() // so that this process is idle meanwhile
	start := time.Now()
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	p.times = append(p.times, time.Since(start))

	p.counts = map[string]int{}
	_, err = out.Seek(0, 0)
	for lines := json.NewDecoder(out); err == nil && lines.More(); {
		var batch struct {
			Records []struct {
				Key   string
				Value int
			}
		}
		err = lines.Decode(&batch)
		for _, record := range batch.Records {
			p.counts[record.Key] += record.Value
		}
	}
	return err
}

func (p *program) median() float64 {
	return slices.Sorted(slices.Values(p.times))[len(p.times)/2].Seconds()
}

func (p *program) String() string {
	words := 0
	for _, n := range p.counts {
		words += n
	}
	return fmt.Sprintf("%-13s  %.3f s (%.3f to %.3f), %3.0f million words a second",
		p.name, p.median(), slices.Min(p.times).Seconds(), slices.Max(p.times).Seconds(), float64(words)/p.median()/1e6)
}

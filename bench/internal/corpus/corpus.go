// Package corpus makes the seeded text that the benchmarks count.
package corpus

import (
	"bufio"
	"io"
	"math/rand/v2"
	"sort"
	"strings"
)

// WordsPerLine is about that of prose wrapped at 100 columns.
const WordsPerLine = 13

// A Corpus draws random words from a vocabulary.
type Corpus struct {
	random *rand.Rand
	words  []string
	pick   func() int
}

// Zipf draws from n words of 2 to 11 letters, the kth with weight 1/k.
func Zipf(n int) *Corpus { return newCorpus(n, latinWord).zipf() }

// Uniform draws from n words of 2 to 11 letters, all equally often.
func Uniform(n int) *Corpus { return newCorpus(n, latinWord) }

// Chinese is Zipf with terms of 4 to 12 Chinese characters.
func Chinese(n int) *Corpus { return newCorpus(n, chineseWord).zipf() }

func newCorpus(n int, word func(*rand.Rand) string) *Corpus {
	c := &Corpus{random: rand.New(rand.NewPCG(1, uint64(n)))}
	for seen := map[string]bool{}; len(c.words) < n; {
		if w := word(c.random); !seen[w] {
			seen[w] = true
			c.words = append(c.words, w)
		}
	}
	c.pick = func() int { return c.random.IntN(n) }
	return c
}

func (c *Corpus) zipf() *Corpus {
	cumulative := make([]float64, len(c.words))
	total := 0.0
	for k := range cumulative {
		total += 1 / float64(k+1)
		cumulative[k] = total
	}
	c.pick = func() int { return sort.SearchFloat64s(cumulative, total*c.random.Float64()) }
	return c
}

func latinWord(random *rand.Rand) string { return randomWord(random, 2+random.IntN(10), 'a', 26) }

func chineseWord(random *rand.Rand) string { return randomWord(random, 4+random.IntN(9), '一', 5000) }

func randomWord(random *rand.Rand, length int, first, alphabet rune) string {
	word := make([]rune, length)
	for i := range word {
		word[i] = first + random.Int32N(alphabet)
	}
	return string(word)
}

// Word draws a word.
func (c *Corpus) Word() string { return c.words[c.pick()] }

// Line draws a line of words, without its ending.
func (c *Corpus) Line() string {
	var words [WordsPerLine]string
	for i := range words {
		words[i] = c.Word()
	}
	return strings.Join(words[:], " ")
}

// Write writes whole lines until it has written at least size bytes, and
// returns how many words they hold.
func (c *Corpus) Write(w io.Writer, size int) (words int, err error) {
	out := bufio.NewWriterSize(w, 1<<20)
	for written := 0; written < size; words += WordsPerLine {
		n, err := out.WriteString(c.Line() + "\n")
		if err != nil {
			return 0, err
		}
		written += n
	}
	return words, out.Flush()
}

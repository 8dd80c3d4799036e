package main

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/bench/internal/contest"
)

// A tally adds the next line of an input to its answer, in the plainest way and
// with none of Weir's code.
type tally func(answer *contest.Result, line string) error

func tallyLine(answer *contest.Result, _ string) error {
	answer.Count("lines", 1)
	return nil
}

func tallyWords(answer *contest.Result, line string) error {
	for word := range strings.SplitSeq(line, " ") {
		answer.Count(word, 1)
	}
	return nil
}

func tallyOrder(answer *contest.Result, line string) error {
	var order struct {
		Shop, Region string
		Cents, Items int
	}
	err := json.Unmarshal([]byte(line), &order)
	answer.Add(order.Shop+"/"+order.Region, order.Cents+order.Items)
	answer.Records++
	return err
}

// tallyJoin takes one side and then the other. It can ignore batches, since a key
// belongs to only one.
func tallyJoin() tally {
	amounts := map[string]int{}
	return func(answer *contest.Result, line string) error {
		key, digits, _ := strings.Cut(line, " ")
		amount, err := strconv.Atoi(digits)
		if other, matched := amounts[key]; matched {
			answer.Add(key, other+amount)
		} else {
			amounts[key] = amount
		}
		answer.Records++
		return err
	}
}

func tallyHot(slideLines int) tally {
	const windowSlides, top = 60, 10
	var window []string
	counts := map[string]int{}
	return func(answer *contest.Result, query string) error {
		counts[query]++
		window = append(window, query)
		if len(window) > windowSlides*slideLines {
			counts[window[0]]--
			window = window[1:]
		}
		answer.Records++
		if answer.Records%slideLines == 0 {
			ranking := rank(counts)
			for _, r := range ranking[:min(top, len(ranking))] {
				answer.Add(r.query, r.count)
			}
		}
		return nil
	}
}

type ranked struct {
	query string
	count int
}

func rank(counts map[string]int) (ranking []ranked) {
	for query, count := range counts {
		ranking = append(ranking, ranked{query, count})
	}
	slices.SortFunc(ranking, func(a, b ranked) int { return cmp.Or(b.count-a.count, strings.Compare(a.query, b.query)) })
	return ranking
}

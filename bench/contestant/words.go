package main

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/bench/internal/contest"
	"github.com/weirstream/weir/source/file"
	"github.com/weirstream/weir/stream"
	"github.com/weirstream/weir/text"
)

// words counts the words of a file.
func words(args contest.Args) (result contest.Result, err error) {
	job := stream.NewJob("words", stream.Config{})
	lines := job.Read("text", file.Read(args.File))
	switch args.Split {
	case "":
		lines = lines.FlatMapAppend(text.AppendWords)
	case "fields":
		lines = lines.FlatMap(strings.Fields)
	default:
		return result, fmt.Errorf("split=%s is unknown; leave it out, or try split=fields", args.Split)
	}
	lines.MapToPair(one).ReduceByKey(stream.Sum).ForEachBatch(each(result.Count))
	err = timeJob(&result, job)
	return result, err
}

func one(word string) (string, int) { return word, 1 }

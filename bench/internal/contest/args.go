package contest

import "flag"

// Args are the keys of a contestant's command line.
type Args struct {
	Cores                 int
	File, Left, Right     string
	Split                 string
	Tuned                 bool
	Slides, Batches       int
	Lateness              int
	Brokers, Topic, Redis string
	Messages              int
	Rate, Interval, Ticks int
	Processes, Hashes     int
	Steady, Kill          bool
	Draw, Checkpoint, Job string
	Keys, Records, Budget int

	warmups, runs int
	profile       string
}

// parse exits, with a list of the keys, if one is wrong.
func parse(pairs []string) (a Args) {
	keys := flag.NewFlagSet("key=value", flag.ExitOnError)
	keys.IntVar(&a.Cores, "cores", 2, "how many cores to use")
	keys.IntVar(&a.warmups, "warmups", 0, "how many untimed passes to make first")
	keys.IntVar(&a.runs, "runs", 1, "how many timed passes to make")
	keys.StringVar(&a.profile, "cpuprofile", "", "where to write a CPU profile of the timed passes")
	keys.String("work", "", "a scratch folder, which only the JVM peers need")
	keys.StringVar(&a.File, "file", "", "the input text")
	keys.StringVar(&a.Split, "split", "", "words, in Weir: 'fields' for strings.Fields")
	keys.BoolVar(&a.Tuned, "tuned", false, "words, in the Go loop: count through pointers")
	keys.IntVar(&a.Slides, "slides", 180, "hot: how many slides the file holds")
	keys.StringVar(&a.Left, "left", "", "join: one side's file")
	keys.StringVar(&a.Right, "right", "", "join: the other's")
	keys.IntVar(&a.Batches, "batches", 1, "join: how many batches each file holds")
	keys.IntVar(&a.Lateness, "lateness", 0, "hot-items and sessions: milliseconds to wait for a bid")
	keys.StringVar(&a.Brokers, "brokers", "", "Kafka's brokers, joined by commas")
	keys.StringVar(&a.Topic, "topic", "", "the input topic")
	keys.IntVar(&a.Messages, "messages", 0, "how many messages it holds")
	keys.StringVar(&a.Redis, "redis", "", "the URL of the checkpoint's server")
	keys.IntVar(&a.Rate, "rate", 1e6, "latency, or with steady: records a second")
	keys.IntVar(&a.Interval, "interval", 1000, "latency: milliseconds between ticks")
	keys.IntVar(&a.Ticks, "ticks", 10, "latency: how many ticks to run for")
	keys.IntVar(&a.Processes, "processes", 0, "counts-across: how many, each with one shard, or 0 for no cluster")
	keys.IntVar(&a.Hashes, "hashes", 0, "counts-across: how many times to hash each line first")
	keys.BoolVar(&a.Steady, "steady", false, "counts-across and large-*: read rate records a second")
	keys.BoolVar(&a.Kill, "kill", false, "counts-across: kill one process on the way")
	keys.StringVar(&a.Draw, "draw", "uniform", "large-*: uniform, zipf or ids")
	keys.IntVar(&a.Keys, "keys", 0, "large-*: how many keys to draw from")
	keys.IntVar(&a.Records, "records", 0, "large-*: how many records to read, after those in the checkpoint")
	keys.StringVar(&a.Checkpoint, "checkpoint", "", "large-*: the checkpoint's folder or URL")
	keys.StringVar(&a.Job, "job", "bench", "large-*: the job's name in the checkpoint")
	keys.IntVar(&a.Budget, "budget", 0, "large-*: the bytes that a batch may hold, or 0 for the default")
	for _, pair := range pairs {
		_ = keys.Parse([]string{"-" + pair}) // exits on an error
	}
	return a
}

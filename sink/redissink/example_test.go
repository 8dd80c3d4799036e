package redissink_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/weirstream/weir/sink/redissink"
	"github.com/weirstream/weir/state"
	"github.com/weirstream/weir/stream"
)

func ExampleLeaderboard() {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()

	job := stream.NewJob("hot-search", stream.Config{Checkpoint: state.Memory()})
	queries := job.Read("queries", stream.Queue([]string{"snow"}, []string{"rain", "sun", "rain"}))
	stream.CountByValue(queries).Write("board", redissink.Leaderboard(client, "hot",
		func(p stream.Pair[string, int]) (string, float64) { return p.Key, float64(p.Value) }))
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}

	fmt.Println(client.ZRevRangeWithScores(context.Background(), "hot", 0, -1).Val())
	// Output: [{2 rain} {1 sun}]
}

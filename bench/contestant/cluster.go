package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/bench/internal/contest"
)

// memberVariable names the environment variable that makes this program one process of a cluster.
// Its value is that member's settings.
const memberVariable = "WEIR_BENCH_MEMBER"

// killAfter is long enough for the members to have settled.
const killAfter = 5 * time.Second

// countsAcross runs the counts workload on several processes, which share the cores. Its time is
// that of the slowest, measured from before it creates the shuffle topic and joins the group.
func countsAcross(args contest.Args) (result contest.Result, err error) {
	accounts, err := runMembers(args)
	totals := map[string]int{}
	var shuffled, records int
	for i := range accounts {
		a := &accounts[i]
		for word, total := range a.Totals {
			totals[word] = max(totals[word], total)
		}
		result.Seconds = max(result.Seconds, a.Seconds)
		result.Latencies = append(result.Latencies, a.Latencies...)
		shuffled += a.Shuffled
		records += a.Records
	}
	for word, total := range totals {
		result.Count(word, total)
	}
	result.Note = fmt.Sprintf("%.2f bytes shuffled a message", float64(shuffled)/float64(max(records, 1)))
	if args.Kill {
		result.Note = fmt.Sprintf("the job paused for %v", accounts[0].LongestGap.Round(10*time.Millisecond))
	}
	return result, err
}

func runMembers(args contest.Args) ([]account, error) {
	accounts := make([]account, max(args.Processes, 1))
	name := freshName()
	encoded, err := json.Marshal(memberOrders{args, name})
	if err != nil {
		return accounts, err
	}
	members, ctx := errgroup.WithContext(context.Background())
	for i := range accounts {
		members.Go(func() error {
			ctx := ctx
			doomed := args.Kill && i == len(accounts)-1
			if doomed {
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, killAfter)
				defer cancel()
			}
			member := exec.CommandContext(ctx, os.Args[0])
			member.Env = slices.Concat(os.Environ(), []string{memberVariable + "=" + string(encoded), fmt.Sprint("GOMAXPROCS=", max(args.Cores/len(accounts), 1))})
			member.Stderr = os.Stderr
			out, err := member.Output()
			if doomed && ctx.Err() != nil {
				return nil
			} else if err != nil {
				return err
			}
			return json.Unmarshal(out, &accounts[i])
		})
	}
	return accounts, members.Wait()
}

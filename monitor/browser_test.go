//go:build real

package monitor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirstream/weir/state"
)

func TestThePageFollowsAJob(t *testing.T) {
	r := startRig(t, state.Memory())
	defer r.sinkDown.Store(false)
	mux := http.NewServeMux()
	mux.Handle("/jobs/searches/", r)
	mux.Handle("/jobs/member/", memberBeside(1))
	server := httptest.NewServer(mux)
	defer server.Close()
	page := openTab(t)
	stopWatching := page.watch(server.URL)

	page.do(chromedp.Navigate(server.URL + "/jobs/member/"))
	page.await("#members td", hostileKey)
	page.await("#members", "here this process1, 2")
	page.await("#published", "on the member with shard 0 ("+hostileKey)

	page.do(chromedp.Navigate(server.URL + "/jobs/searches/"))
	page.await("#headline", "Keeping up")
	page.await("#graph", "counts · 1 key")
	page.await("#published td", hostileKey)
	page.do(chromedp.SendKeys(chromedp.CSS("#published input"), "other"))
	page.await("#published", "no such key")

	r.input.backlog.Store(100_000)
	page.await("#headline", "Catching up")
	page.await("#partition-table td", "queries/777")

	r.sinkDown.Store(true)
	page.await("#headline", "Blocked")
	page.await("#error", "<img src=x> dial postgres://***@db")
	page.await("#graph .blocked", "ForEachBatch")

	stopWatching() // the browser logs each request that fails
	server.Close()
	page.await("#headline", "Cannot reach the job")
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	path := os.Getenv("WEIR_TEST_CHROMIUM")
	require.NotEmpty(t, path, "run this through scripts/with-servers")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	page := tab{t, ctx}
	page.do()
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

// await waits for the first element that matches selector to contain text.
func (p tab) await(selector, text string) {
	p.t.Helper()
	shown := fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
	_, err := chromedp.Run(p.ctx, chromedp.Poll[bool](shown, chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(patience)))
	require.NoError(p.t, err, shown)
}

// watch fails the test on any console message or request outside origin, until stop.
func (p tab) watch(origin string) (stop func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for message, err := range messages {
			assert.Error(p.t, err, "the console has: %s", message.Text)
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.HasPrefix(sent.Request.URL, origin+"/") {
				p.t.Errorf("the page asked for %s", sent.Request.URL)
			}
		}
	})
	stop = func() { cancel(); watchers.Wait() }
	p.t.Cleanup(stop)
	return stop
}

package monitor

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Server serves a job's monitor on a port of its own.
type Server struct {
	*Monitor
	// URL is where the page is.
	URL string

	server *http.Server
}

// Listen serves [New] of job in the background, until Close. An address with no
// host, such as "4040" or ":4040", is on loopback; "0.0.0.0:4040" is open to the
// network. On loopback, only requests for localhost or a loopback address are answered.
func Listen(job Job, address string) (*Server, error) {
	listener, err := net.Listen("tcp", withHost(address))
	if err != nil {
		return nil, fmt.Errorf("monitor: cannot serve on %q; give a free port, as in 4040 or 0.0.0.0:4040, or 0 for any: %w", address, err)
	}
	m := New(job)
	server := &http.Server{Handler: m, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		server.Handler = localOnly(m)
	}
	go server.Serve(listener) //nolint:errcheck // it retries what it can, and ends at Close
	return &Server{Monitor: m, URL: "http://" + listener.Addr().String() + "/", server: server}, nil
}

// Close stops serving and drops every viewer. The job goes on.
func (s *Server) Close() error { return s.server.Close() }

func withHost(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = address
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}

// localOnly keeps out a web page whose own name has been made to resolve to
// loopback, which is known as DNS rebinding.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "this monitor answers only to localhost and loopback addresses", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

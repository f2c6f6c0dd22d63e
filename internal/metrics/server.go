// Package metrics serves a daemon's status to Prometheus.
package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"github.com/weir-shaper/weir/internal/control"
)

// Limits on what clients can cost. Past them, clients wait.
const (
	maxConnections = 32
	maxHeaderBytes = 8 << 10
	// Each scrape briefly interrupts the packet loops.
	scrapesPerSecond = 50
	// readTimeout also ends an idle connection.
	readTimeout  = 3 * time.Second
	writeTimeout = 10 * time.Second
)

// Listen serves /metrics on a TCP address until the result is closed. Each
// scrape calls status once.
func Listen(address string, status func() control.Status, log *slog.Logger) (io.Closer, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; set metrics to a free port on an address of this machine", err)
	}
	return serve(listener, status, log), nil
}

type server struct {
	http    http.Server
	ended   chan struct{}
	log     *slog.Logger
	page    *page
	pace    *rate.Limiter
	buffers sync.Pool
}

func serve(listener net.Listener, status func() control.Status, log *slog.Logger) *server {
	s := &server{
		ended: make(chan struct{}), log: log, page: newPage(status),
		pace:    rate.NewLimiter(scrapesPerSecond, maxConnections),
		buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", s.scrape)
	routes.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	s.http = http.Server{
		Handler: routes, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: readTimeout, WriteTimeout: writeTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		defer close(s.ended)
		if err := s.http.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "cause", err)
		}
	}()
	return s
}

// Close ends all connections, and returns once the port is free.
func (s *server) Close() error {
	err := s.http.Close()
	<-s.ended
	return err
}

// scrape writes the page to memory first, so that a slow reader holds up no other.
func (s *server) scrape(w http.ResponseWriter, request *http.Request) {
	if s.pace.Wait(request.Context()) != nil {
		return // the client has gone
	}
	text, _ := s.buffers.Get().(*bytes.Buffer)
	defer s.buffers.Put(text)
	text.Reset()
	if err := s.page.write(text); err != nil {
		s.log.Warn("cannot gather metrics", "cause", err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_, _ = text.WriteTo(w) // the client's loss alone
}

package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/weir-shaper/weir/internal/control"
)

func busyDaemon() control.Status {
	voice := control.Class{
		Name: `声 "a\b"`, Queue: "calls", Calls: 3, SentBytes: 5000, Drops: control.Drops{Overflow: 1, Delay: 2, Flood: 3, Policed: 4},
		Rate: control.Rate{BPS: 64000}, Ceil: control.Rate{BPS: 80000}, Bucket: control.Size{Bytes: 3000},
	}
	voice.Delays.Counts[0], voice.Delays.Counts[10], voice.Delays.Counts[25], voice.Delays.SumSeconds = 1, 2, 4, 90.5
	slow := control.Class{Name: "slow", Rate: control.Rate{PPS: 100}, Ceil: control.Rate{PPS: 100}, Bucket: control.Size{Packets: 40}}
	return control.Status{
		State: control.Shaping, Reloads: control.Reloads{Applied: 6, Refused: 1, LastError: "bad"},
		Warnings: []control.Warning{{Kind: "overflow"}, {Kind: "overflow"}, {Kind: "cluster_fallback"}},
		Cluster:  &control.Cluster{Failures: 5, Shares: []control.Share{{Class: "tenant", Direction: "upload", ShareBPS: 8000, OnFallback: true}}},
		Upload: control.Link{
			RateBPS: 8e5, BusyUS: 1_500_000, Classes: []control.Class{voice, slow},
			Tables: []control.Table{{Name: "flows", Used: 7, Limit: 9}},
		},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func textOf(t *testing.T, p *page) string {
	t.Helper()
	var text bytes.Buffer
	must(t, p.write(&text))
	return text.String()
}

func TestPageIsInBaseUnitsAndFollowsTheConventions(t *testing.T) {
	text := textOf(t, newPage(busyDaemon))
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	for line := range strings.Lines(strings.ReplaceAll(`weir_state{state="shaping"} 1
weir_state{state="waiting"} 0
weir_warnings{kind="overflow"} 2
weir_warnings{kind="cpu"} 0
weir_warnings{kind="cluster_fallback"} 1
weir_warnings{kind="cluster_rates_differ"} 0
weir_warnings{kind="cluster_gateways"} 0
weir_reloads_total{result="applied"} 6
weir_last_reload_successful 0
weir_cluster_connected 0
weir_cluster_renewals_total{result="failed"} 5
weir_cluster_share_bytes_per_second{direction="upload",class="tenant"} 1000
weir_cluster_on_fallback{direction="upload",class="tenant"} 1
weir_link_rate_bytes_per_second{direction="upload"} 100000
weir_loop_busy_seconds_total{direction="upload"} 1.5
weir_table_entries{direction="upload",class="",table="flows"} 7
weir_class_rate_packets_per_second{direction="upload",class="slow"} 100
weir_class_rate_bytes_per_second{VOICE} 8000
weir_sent_bytes_total{VOICE} 5000
weir_dropped_packets_total{VOICE,cause="flood"} 3
weir_calls{VOICE,admission="admitted"} 3
weir_delay_seconds_bucket{VOICE,le="0.000512"} 1
weir_delay_seconds_bucket{VOICE,le="0.001024"} 3
weir_delay_seconds_bucket{VOICE,le="16.777216"} 3
weir_delay_seconds_bucket{VOICE,le="+Inf"} 7
weir_delay_seconds_sum{VOICE} 90.5
weir_delay_seconds_count{VOICE} 7
`, "VOICE", `direction="upload",class="声 \"a\\b\""`)) {
		if strings.Count(text, "\n"+line) != 1 {
			t.Errorf("want once: %s", line)
		}
	}
	if strings.Contains(text, "download") {
		t.Error("a direction that is not shaped has metrics")
	}
}

func TestRemovedClassLeavesNoSample(t *testing.T) {
	status := busyDaemon()
	p := newPage(func() control.Status { return status })
	textOf(t, p)
	status.Upload.Classes = status.Upload.Classes[1:]
	text := textOf(t, p)
	if strings.Contains(text, "声") || strings.Contains(text, "weir_calls") ||
		strings.Count(text, `weir_sent_bytes_total{direction="upload",class="slow"} 0`) != 1 {
		t.Error(text)
	}
}

func TestSamplesAreNotAllocatedAgain(t *testing.T) {
	status := busyDaemon()
	for i := range 100 {
		status.Download.Classes = append(status.Download.Classes, control.Class{Name: fmt.Sprint(i)})
	}
	p := newPage(nil)
	if allocations := testing.AllocsPerRun(10, func() { p.fill(status) }); allocations > 5 {
		t.Errorf("%v allocations for 100 classes", allocations)
	}
}

func BenchmarkPage(b *testing.B) {
	p := newPage(busyDaemon)
	var text bytes.Buffer
	b.ReportAllocs()
	for b.Loop() {
		text.Reset()
		if err := p.write(&text); err != nil {
			b.Fatal(err)
		}
	}
}

func start(t *testing.T) (*server, string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := serve(listener, busyDaemon, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { must(t, s.Close()) })
	return s, listener.Addr().String()
}

func dial(t *testing.T, address, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	must(t, err)
	return conn
}

func TestStalledClientsTakeBoundedConnectionsAndAreSentAway(t *testing.T) {
	_, address := start(t)
	begun := time.Now()
	for range maxConnections {
		dial(t, address, "GET /met")
	}
	client := http.Client{Timeout: 30 * time.Second}
	response, err := client.Get("http://" + address)
	must(t, err)
	defer response.Body.Close()
	if waited := time.Since(begun); waited < readTimeout {
		t.Errorf("a connection over the limit was served after %v", waited)
	}
	text, err := io.ReadAll(response.Body)
	if err != nil || response.Uncompressed || !bytes.Contains(text, []byte("\nprocess_open_fds ")) {
		t.Errorf("%v, gzip %t: %s", err, response.Uncompressed, text)
	}
}

func TestFloodOfScrapesIsPaced(t *testing.T) {
	_, address := start(t)
	const scrapes = maxConnections + scrapesPerSecond/5
	begun := time.Now()
	for range scrapes {
		response, err := http.Head("http://" + address + "/metrics")
		must(t, err)
		must(t, response.Body.Close())
	}
	if took := time.Since(begun); took < 190*time.Millisecond {
		t.Errorf("%d scrapes took %v", scrapes, took)
	}
}

func TestBusyPortIsExplainedAndFreeAfterClose(t *testing.T) {
	s, address := start(t)
	stalled := dial(t, address, "GET /met")
	if _, err := Listen(address, busyDaemon, s.log); err == nil || !strings.Contains(err.Error(), "free port") {
		t.Errorf("listening twice: %v", err)
	}
	must(t, s.Close())
	must(t, stalled.SetReadDeadline(time.Now().Add(readTimeout/2)))
	if _, err := io.ReadAll(stalled); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a connection outlived the server")
	}
	again, err := Listen(address, busyDaemon, s.log)
	must(t, err)
	must(t, again.Close())
}

package control

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var shaping = Status{State: Shaping, Process: Process{HeapAllocations: 9}, Upload: Link{
	RateBPS: 20e6, DeviceDrops: 1, WriteErrors: 2, UnparsedPackets: 3, Flows: 4,
	Classes: []Class{{
		Name: "voice", ReceivedPackets: 6, ReceivedBytes: 600, SentPackets: 3, SentBytes: 300,
		DroppedPackets: 2, DroppedBytes: 200, QueuedPackets: 1, QueuedBytes: 100,
		Drops: Drops{Overflow: 2}, DelayUS: Delay{P50: 10, P99: 20, Max: 30}, ForfeitedUS: 5,
	}},
}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(path string) (*Server, error) {
	return Listen(path, Answers{Status: func() Status { return shaping }})
}

func serveAt(t *testing.T, path string) *Server {
	t.Helper()
	server := must(listen(path))
	t.Cleanup(func() { server.Close() })
	return server
}

// socketPath is relative, as temporary directories can be too long for a socket.
func socketPath(t *testing.T) string {
	t.Helper()
	t.Chdir(t.TempDir())
	return "control.sock"
}

func leaveStale(path string) {
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))
	listener.SetUnlinkOnClose(false)
	listener.Close()
}

func wantAnswer(t *testing.T, path string) {
	t.Helper()
	if got, err := FetchStatus(path); err != nil || !reflect.DeepEqual(got, shaping) {
		t.Fatalf("got %+v, %v; want %+v", got, err, shaping)
	}
}

func wantError(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want an error that mentions %q", err, mention)
	}
}

func TestJSONHasTheNamesThatScriptsUse(t *testing.T) {
	const want = `{"state":"shaping","upload":{"rate_bps":20000000,"device_drops":1,"write_errors":2,"unparsed_packets":3,"flows":4,` +
		`"classes":[{"name":"voice","received_packets":6,"received_bytes":600,"sent_packets":3,"sent_bytes":300,` +
		`"dropped_packets":2,"dropped_bytes":200,"queued_packets":1,"queued_bytes":100,"drops":{"overflow":2,"delay":0,"flood":0,"policed":0},` +
		`"delay_us":{"p50":10,"p99":20,"max":30},"marked_packets":0,"underruns":0,"hosts":0,"forfeited_us":5}]},"download":{},"process":{"heap_allocations":9}}`
	var gotTree, wantTree any
	got := must(json.Marshal(shaping))
	if err := errors.Join(json.Unmarshal(got, &gotTree), json.Unmarshal([]byte(want), &wantTree)); err != nil || !includes(gotTree, wantTree) {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

// includes reports whether decoded JSON has all that is wanted. Further fields break no script.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, isObject := got.(map[string]any)
		for name, value := range want {
			if !includes(fields[name], value) {
				return false
			}
		}
		return isObject
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, includes)
	}
	return got == want
}

func TestSocketIsPrivateWhateverTheUmask(t *testing.T) {
	t.Chdir(t.TempDir())
	defer unix.Umask(unix.Umask(0))
	for _, path := range []string{"new/control.sock", "@not-abstract"} {
		serveAt(t, path)
		wantAnswer(t, path)
		if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %o, want 600", path, mode)
		}
	}
}

func TestStaleSocketIsReplaced(t *testing.T) {
	path := socketPath(t)
	leaveStale(path)
	_, err := FetchStatus(path)
	wantError(t, err, "no daemon is listening")
	serveAt(t, path)
	wantAnswer(t, path)
}

func TestLiveSocketIsKept(t *testing.T) {
	path := socketPath(t)
	serveAt(t, path)
	_, err := listen(path)
	wantError(t, err, "in use")
	wantAnswer(t, path)
}

func TestOtherFileIsKept(t *testing.T) {
	path := socketPath(t)
	must(os.Create(path)).Close()
	_, err := listen(path)
	wantError(t, err, "not a socket")
	if !must(os.Stat(path)).Mode().IsRegular() {
		t.Error("the file was replaced")
	}
}

func TestLongPathIsExplained(t *testing.T) {
	_, err := listen(filepath.Join(t.TempDir(), strings.Repeat("a", 108)))
	wantError(t, err, "107 bytes")
}

func TestStalledClientHoldsUpNeitherOthersNorClose(t *testing.T) {
	path := socketPath(t)
	server := serveAt(t, path)
	stalled := must(dial(path))
	defer stalled.Close()
	started := time.Now()
	wantAnswer(t, path)
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	if time.Since(started) >= exchangeTimeout {
		t.Error("waited for the stalled client to time out")
	}
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("the socket is left: %v", err)
	}
}

func TestBadRequestsAreAnswered(t *testing.T) {
	path := socketPath(t)
	serveAt(t, path)
	_, err := ask[Status](path, request{Command: "dance"})
	wantError(t, err, `"dance"`)
	_, err = ask[Status](path, request{Command: strings.Repeat("a", maxRequestBytes)})
	wantError(t, err, "4096 bytes")

	conn := must(dial(path))
	defer conn.Close()
	must(io.WriteString(conn, "status\n"))
	if answer := string(must(io.ReadAll(conn))); !strings.Contains(answer, "one JSON object") {
		t.Errorf("got %q", answer)
	}
}

func TestClientFindsTheOnlyLiveDaemonOfItsNamespace(t *testing.T) {
	t.Chdir(t.TempDir())
	named := func(name string) string { return filepath.Base(must(DefaultPath(name))) }
	leaveStale(named("killed"))
	serveAt(t, "net1-elsewhere.sock")
	_, err := findDaemon(".")
	wantError(t, err, "no daemon is running")

	serveAt(t, named("a"))
	if got, err := findDaemon("."); got != named("a") {
		t.Errorf("found %q, %v; want %q", got, err, named("a"))
	}

	serveAt(t, named("b"))
	_, err = findDaemon(".")
	wantError(t, err, "--socket "+named("a")+" or --socket "+named("b"))
}

func TestCleanupRemovesOnlyDeadSocketsOfItsNamespace(t *testing.T) {
	t.Chdir(t.TempDir())
	live := filepath.Base(must(DefaultPath("live")))
	serveAt(t, live)
	leaveStale(filepath.Base(must(DefaultPath("killed"))))
	leaveStale("net1-elsewhere.sock")
	if err := removeAbandoned("."); err != nil {
		t.Fatal(err)
	}
	if got, want := must(filepath.Glob("*")), []string{"net1-elsewhere.sock", live}; !reflect.DeepEqual(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
}

func TestClientsBeyondTheLimitWaitForAPlace(t *testing.T) {
	path := socketPath(t)
	serveAt(t, path)
	stalled := make([]net.Conn, maxClients)
	for i := range stalled {
		stalled[i] = must(dial(path))
		defer stalled[i].Close()
	}
	var placeFreed atomic.Bool
	time.AfterFunc(50*time.Millisecond, func() {
		placeFreed.Store(true)
		stalled[0].Close()
	})
	if wantAnswer(t, path); !placeFreed.Load() {
		t.Errorf("more than %d clients were served at once", maxClients)
	}
}

func TestStalledListingsHoldUpNoOtherRequest(t *testing.T) {
	path, begun, release := socketPath(t), make(chan struct{}, maxClients), make(chan struct{})
	server := must(Listen(path, Answers{
		Status: func() Status { return shaping },
		Flows:  func(func(FlowBatch) bool) { begun <- struct{}{}; <-release },
	}))
	defer server.Close()
	defer close(release)
	for i := range maxClients {
		conn := must(dial(path))
		defer conn.Close()
		if must(io.WriteString(conn, `{"command":"flows"}`)); i < maxListings {
			<-begun
		}
	}
	wantAnswer(t, path)
	_, err := FetchFlows(path, FlowFilter{})
	wantError(t, err, "already listing flows")
}

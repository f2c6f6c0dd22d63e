package engine_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/lab/traffic"
	"github.com/weir-shaper/weir/packet/packettest"
)

// flooded is the built-in classes on a virtual clock, with a telephone call from a host of its own.
type flooded struct {
	*engine.Engine
	now     time.Duration
	offered int
	ip      []byte

	call                  []byte
	nextCall              time.Duration
	callPackets, answered int
	callsFlow             map[uint32]bool // the numbers that it has had in the table
	longestWait           time.Duration
}

const callLength = 201 // as no flood's packets are

func newFlooded(t *testing.T, rate string) *flooded {
	t.Helper()
	cfg, err := config.Source{Flags: map[string][]string{"upload": {rate}}}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return &flooded{Engine: engine.New(cfg.Upload, classify.Options{}), call: packettest.Spec{Length: callLength}.Bytes(), callsFlow: map[uint32]bool{}}
}

// run offers a packet of the flood after each gap, and those of the call when they are due.
func (f *flooded) run(length time.Duration, flood traffic.Mixture, gap time.Duration) {
	const payload = 28
	for end := f.now + length; f.now < end; f.now += gap {
		if flood != nil {
			f.ip, f.offered = flood.Append(f.ip[:0], f.offered, false), f.offered+1
			f.Enqueue(f.now, f.Pool.Copy(nil, f.ip))
		}
		if f.now >= f.nextCall {
			binary.BigEndian.PutUint32(f.call[payload:], 0x8000_0000|uint32(f.callPackets))
			binary.BigEndian.PutUint64(f.call[payload+4:], uint64(f.callPackets*160)<<32|0x1234_5678)
			f.Enqueue(f.now, f.Pool.Copy(nil, f.call))
			f.nextCall, f.callPackets = f.now+20*time.Millisecond, f.callPackets+1
		}
		for p, _ := f.Dequeue(f.now); p != nil; p, _ = f.Dequeue(f.now) {
			if p.Length() == callLength {
				f.answered, f.callsFlow[p.Tag.Flow], f.longestWait = f.answered+1, true, max(f.longestWait, f.now-p.Arrived)
			}
			f.Pool.Release(p)
		}
	}
}

// wantCallServed wants a second of the call, but for a packet at its end, to leave
// within the time that one packet of each admitted flow takes.
func (f *flooded) wantCallServed(t *testing.T, flood traffic.Mixture, gap time.Duration) {
	t.Helper()
	f.answered, f.longestWait = 0, 0
	if f.run(time.Second, flood, gap); f.answered < 49 || f.longestWait > 50*time.Millisecond {
		t.Errorf("%d of the call's 50 packets left, the slowest after %v", f.answered, f.longestWait)
	}
}

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

// Of the daemon's 128 MiB, the program, the runtime and garbage take up to 40.
func TestFloodsThatFillEveryTableAndBucketTakeUnder40MiB(t *testing.T) {
	before, f := liveHeap(), newFlooded(t, "1gbit")
	floods := traffic.Forgeries()
	for _, flood := range []traffic.Mixture{
		floods["new marked flows"], floods["all"], floods["tiny packets"],
		{{Flows: 9000, DSCP: 46}, {Flows: 9000, DSCP: 34}, {Flows: 9000, DSCP: 1}, {Flows: 9000}},
		{{Payload: 1400}, {Payload: 900, DSCP: 1}, {Flows: 9, Payload: 500, DSCP: 34}},
	} {
		f.run(5*time.Millisecond, flood, 10*time.Nanosecond)
		taken := float64(liveHeap()-before) / (1 << 20)
		if t.Logf("%.1f MiB", taken); taken > 40 {
			t.Errorf("%.1f MiB after %+v", taken, flood)
		}
	}
	var counted int64
	for class := range f.Link.Schedule.Classes {
		counted += f.Scheduler.Stats(class).Received.Packets
	}
	if want := int64(f.offered + f.callPackets); counted > want || counted < want-1024 {
		t.Errorf("%d of %d packets are counted, and only 1,024 can be waiting for a first fragment", counted, want)
	}
}

func TestACallThatPausesOutlastsNewFlows(t *testing.T) {
	f := newFlooded(t, "10gbit")
	f.run(5*time.Second, nil, time.Millisecond)
	f.nextCall += time.Second
	f.run(1100*time.Millisecond, traffic.Forgeries()["new flows"], 4*time.Microsecond)
	if len(f.callsFlow) != 1 || f.answered != f.callPackets {
		t.Errorf("the call has had %d places in the table, and %d of %d packets left", len(f.callsFlow), f.answered, f.callPackets)
	}
}

func TestACallThatBeginsDuringAFloodIsServed(t *testing.T) {
	for name, c := range map[string]struct {
		flood traffic.Mixture
		gap   time.Duration
	}{
		"new flows":               {traffic.Mixture{{}}, time.Microsecond},
		"new flows marked EF":     {traffic.Mixture{{DSCP: 46}}, 5 * time.Microsecond},
		"one host's fake calls":   {traffic.Mixture{{Flows: 1000, OneHost: true, Payload: 172, RTP: traffic.G711}}, 20 * time.Microsecond},
		"one host's marked flows": {traffic.Mixture{{Flows: 1000, OneHost: true, Payload: 20, DSCP: 46}}, 20 * time.Microsecond},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFlooded(t, "5mbit")
			f.nextCall = 500 * time.Millisecond
			f.run(1200*time.Millisecond, c.flood, c.gap)
			f.wantCallServed(t, c.flood, c.gap)
		})
	}
}

func TestEachFloodSparesAnEstablishedCall(t *testing.T) {
	for name, flood := range traffic.Forgeries() {
		t.Run(name, func(t *testing.T) {
			f := newFlooded(t, "5mbit")
			f.run(500*time.Millisecond, nil, time.Millisecond)
			f.wantCallServed(t, flood, 5*time.Microsecond)
		})
	}
}

// Hundreds of these are slow enough to be admitted, and together they come in bursts.
func TestAdmittedNewcomersOverflowBeforeAnEstablishedCall(t *testing.T) {
	for _, gap := range []int{25, 50, 80, 100, 130, 160, 250, 400} {
		f := newFlooded(t, "5mbit")
		f.run(500*time.Millisecond, nil, time.Millisecond)
		f.run(10*time.Second, traffic.Forgeries()["many fake calls"], time.Duration(gap)*time.Microsecond)
		if f.run(time.Second, nil, 100*time.Microsecond); f.answered < f.callPackets-1 || f.longestWait > 100*time.Millisecond {
			t.Errorf("a packet every %d µs: %d of the call's %d packets left, the slowest after %v", gap, f.answered, f.callPackets, f.longestWait)
		}
	}
}

func TestAUsersBucketHoldsMoreThanTheBuiltinClassesMay(t *testing.T) {
	const packets, length = 200_000, 28 // 29 MB of memory
	path := filepath.Join(t.TempDir(), "weir.toml")
	text := "upload = '1gbit'\n[[class]]\nname = 'mine'\nrate = '1mbit'\nqueue = 'fair'\nbucket = '10MB'\nmatch = [{ dscp = 5 }]"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Source{Path: path}.Load()
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(cfg.Upload, classify.Options{})
	marked, plain := packettest.Spec{Length: length, TrafficClass: 5 << 2}.Bytes(), packettest.Spec{}.Bytes()
	for range packets {
		e.Enqueue(0, e.Pool.Copy(nil, marked))
	}
	e.Enqueue(0, e.Pool.Copy(nil, plain))
	builtin := newFlooded(t, "1gbit").Link
	e.Reload(0, engine.NewChange(cfg.Upload, builtin), func() {})
	e.Enqueue(1, e.Pool.Copy(nil, plain))
	var queued int64
	for class := range builtin.Schedule.Classes {
		queued += e.Scheduler.Stats(class).Queued.Packets
	}
	if queued != packets+2 {
		t.Errorf("%d of %d packets wait after a reload to the built-in classes", queued, packets+2)
	}
}

package e2e_test

import (
	"fmt"
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	ms         = time.Millisecond
	streamPort = 9000
)

// startStreamClass starts weir with a class "stream" for streamPort.
func startStreamClass(t *testing.T, l *lab.Lab, link, keys string) *lab.Daemon {
	t.Helper()
	return labtest.StartWeir(t, l, l.Router, fmt.Sprintf("%supload = %q\n[[class]]\nname = 'stream'\nmatch = [{ port = %d }]\n%s",
		lab.ServerRoutes, link, streamPort, keys))
}

// sendInBackground starts a stream, and returns a function that waits for its trace.
func sendInBackground(t *testing.T, stream traffic.Stream) func() traffic.Trace {
	t.Helper()
	var trace traffic.Trace
	done := make(chan error, 1)
	go func() {
		var err error
		trace, err = stream.Run(t.Context())
		done <- err
	}()
	return func() traffic.Trace {
		t.Helper()
		must(t, <-done)
		return trace
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awaitReceived returns the class "stream" once it has received so many packets.
func awaitReceived(t *testing.T, daemon *lab.Daemon, packets int64) (class lab.Class) {
	t.Helper()
	must(t, daemon.Await(func() error {
		class = labtest.Status(t, daemon).Upload.Class("stream")
		if class.ReceivedPackets != class.SentPackets+class.DroppedPackets+class.QueuedPackets ||
			class.ReceivedBytes != class.SentBytes+class.DroppedBytes+class.QueuedBytes {
			t.Fatalf("the counters do not add up: %+v", class)
		}
		if class.ReceivedPackets != packets {
			return fmt.Errorf("%d packets received, want %d", class.ReceivedPackets, packets)
		}
		return nil
	}))
	return class
}

func wantAllInOrder(t *testing.T, trace traffic.Trace) {
	t.Helper()
	if trace.Lost() != 0 || trace.Arrivals.Reordered() != 0 {
		t.Errorf("of %d packets, %d were lost and %d reordered", trace.Sent, trace.Lost(), trace.Arrivals.Reordered())
	}
}

// medianGap is a measure of the rate that no stall of the machine disturbs.
func medianGap(arrivals traffic.Arrivals) time.Duration {
	var gaps traffic.Durations
	for i := 1; i < len(arrivals); i++ {
		gaps = append(gaps, arrivals[i].Arrived.Sub(arrivals[i-1].Arrived))
	}
	return gaps.Percentile(50)
}

func TestBurstsLeaveAtAHundredASecondAndAStopSendsTheRestAtTheLinksRate(t *testing.T) {
	l := labtest.Up(t)
	daemon := startStreamClass(t, l, "1mbit", "rate = '100pps'\nbucket = '1500packets'")
	schedule := slices.Concat(traffic.Burst(0, 1000, 125), traffic.Burst(2*time.Second, 500, 125))
	result := sendInBackground(t, traffic.Upload(l, lab.Server4, streamPort, schedule))
	awaitReceived(t, daemon, 1500)
	time.Sleep(time.Second)
	must(t, daemon.Stop())

	trace := result()
	wantAllInOrder(t, trace)
	for second := range 3 {
		if gap := medianGap(trace.Arrivals[100*second:][:100]); (gap - 10*ms).Abs() > ms/4 {
			t.Errorf("gaps of %v in second %d", gap, second)
		}
	}
	// A second at the link's rate is 1000 packets, from about the 300th.
	if gap := medianGap(trace.Arrivals[500:1000]); gap < ms/2 || gap > 2*ms {
		t.Errorf("gaps of %v while stopping, want 1ms", gap)
	}
}

func TestBurstOf300Into40PacketsDelivers41(t *testing.T) {
	for overflow, second := range map[string]int{"drop-newest": 1, "drop-oldest": 260} {
		t.Run(overflow, func(t *testing.T) {
			l := labtest.Up(t)
			daemon := startStreamClass(t, l, "10mbit", "rate = '1pps'\nbucket = '40packets'\noverflow = '"+overflow+"'")
			stream := traffic.Upload(l, lab.Server6, streamPort, traffic.Burst(0, 300, 500))
			stream.Linger = 1200 * ms
			result := sendInBackground(t, stream)
			class := awaitReceived(t, daemon, 300)
			must(t, daemon.Signal(syscall.SIGINT))
			must(t, daemon.Wait())
			if class.DroppedPackets != 259 || class.DroppedBytes != 259*500 || class.Drops["overflow"] != 259 {
				t.Errorf("counted %+v", class)
			}
			if got := result().Arrivals; len(got) != 41 || got[0].Number != 0 || got[1].Number != second || got.Reordered() != 0 {
				t.Errorf("delivered %v", got)
			}
		})
	}
}

func TestNoIntervalExceedsTheRateEvenAfterAStall(t *testing.T) {
	const rate = 2 * traffic.Mbit
	l := labtest.Up(t)
	daemon := startStreamClass(t, l, "10mbit", "rate = '2mbit'\nbucket = '100ms'")
	schedule := traffic.Constant(2*rate, 2*time.Second, 1500, 64, 700)
	result := sendInBackground(t, traffic.Upload(l, lab.Server4, streamPort, schedule))
	time.Sleep(time.Second)
	must(t, daemon.Signal(syscall.SIGSTOP))
	time.Sleep(100 * ms)
	must(t, daemon.Signal(syscall.SIGCONT))
	arrivals := result().Arrivals

	// The level of a bucket that leaks at the rate is the excess of the worst interval.
	var level, highest float64
	for i, a := range arrivals {
		leaked := a.Arrived.Sub(arrivals[max(i-1, 0)].Arrived).Seconds() * float64(rate) / 8
		level = math.Max(0, level-leaked) + float64(a.Size)
		highest = math.Max(highest, level)
	}
	// A stall between the daemon's clock reading and its write delays one more packet.
	if limit := float64(1500 + rate.Bytes(10*ms) + 1500); highest > limit {
		t.Errorf("%.0f bytes over the rate, and the limit is %.0f", highest, limit)
	}
	if class := awaitReceived(t, daemon, int64(len(schedule))); class.SentPackets != int64(len(arrivals)) || class.DroppedPackets == 0 {
		t.Errorf("%d arrived, and weir counted %+v", len(arrivals), class)
	}
}

func TestStatusShowsWhatTheKernelDroppedAtTheDevice(t *testing.T) {
	const sent = 3000
	l := labtest.Up(t)
	daemon := startStreamClass(t, l, "1gbit", "rate = '900mbit'")
	must(t, daemon.Signal(syscall.SIGSTOP))
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(20*ms, sent, 100))
	stream.Linger = ms
	labtest.Send(t, stream)
	must(t, daemon.Signal(syscall.SIGCONT))
	dropped := labtest.Status(t, daemon).Upload.DeviceDrops
	if dropped == 0 {
		t.Error("no drops are shown")
	}
	awaitReceived(t, daemon, sent-dropped)
}

//go:build stockkernel

package e2e_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// The clock is the whole machine's, so this is for the emulated one alone.
func TestStockClockStepChangesNothing(t *testing.T) {
	if os.Getenv("WEIR_SCRATCH") == "" {
		labtest.Skip(t, "steps the clock, so it needs scripts/test-stock-kernel")
	}
	const packets, gap = 200, 20 * ms
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, uploadOf("10mbit")+"[[class]]\nname = 'stream'\nrate = '400kbit'\nbucket = '1MB'\nmatch = [{ proto = 'udp' }]")
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, packets, 1000))
	stream.Linger = 10 * time.Second
	began := time.Now()
	arrived := sendInBackground(t, stream)
	awaitReceived(t, daemon, packets)
	for _, step := range []string{"+1 hour", "-2 hours", "+1 hour"} {
		must(t, exec.Command("date", "--set", step).Run())
		time.Sleep(200 * ms)
	}
	// The receiver's timestamps follow the step; this test's own clock does not.
	trace := arrived()
	if took := time.Since(began); trace.Lost() > 0 || took < (packets-1)*gap {
		t.Errorf("%d packets are lost, and the rest took %v", trace.Lost(), took)
	}
	wantIdle(t, daemon)
}

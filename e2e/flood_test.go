package e2e_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

var eachFlood = flag.Duration("each-flood", 0, "run each flood on its own too, and all for this long")

const mostResidentMiB = 128

func TestFloodsStayWithinMemoryAndSpareACall(t *testing.T) {
	floods := traffic.Forgeries()
	names, rates, length := []string{"all"}, []string{"5mbit", "10gbit"}, 4*time.Second
	if *eachFlood > 0 {
		names, rates, length = slices.Sorted(maps.Keys(floods)), []string{"5mbit", "100mbit", "10gbit"}, *eachFlood
	}
	for _, name := range names {
		for _, rate := range rates {
			t.Run(name+"/"+rate, func(t *testing.T) {
				despiteStalls(t, func() error { return floodBothWays(t, floods[name], rate, length) })
			})
		}
	}
}

// floodBothWays fails the test for all but a loss in the call, which a stall can cause.
func floodBothWays(t *testing.T, flood traffic.Mixture, rate string, length time.Duration) error {
	const lead = 500 * ms
	a := newAttachLab(t, homeFirewall)
	daemon := a.attach(fmt.Sprintf("upload = '%s'\ndownload = '%[1]s'", rate))
	voice := traffic.Voice(lead + length)
	// The second reaches the client through the firewall's port forwarding.
	up := sendInBackground(t, traffic.Upload(a.Lab, lab.Server6, streamPort, voice).Dressed(traffic.G711))
	var down traffic.Arrivals
	var all errgroup.Group
	all.Go(func() (err error) {
		down, err = traffic.Capture(t.Context(), a.Client, netip.MustParseAddrPort("192.168.1.3:5555"), func(ctx context.Context) error {
			return traffic.Stream{From: a.Server, Schedule: voice, RTP: traffic.G711}.SendTo(ctx, netip.AddrPortFrom(lab.RouterWAN4, 8080))
		})
		return err
	})
	time.Sleep(lead)

	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	var injected [2]int
	for i := range injected {
		all.Go(func() (err error) { injected[i], err = flood.Inject(ctx, a.Lab, i == 1); return err })
	}
	for ; ctx.Err() == nil; time.Sleep(200 * ms) {
		_, err := daemon.Ask("flows")
		must(t, err)
		status := labtest.Status(t, daemon)
		must(t, errors.Join(countersAddUp(status.Upload), countersAddUp(status.Download)))
	}
	must(t, all.Wait())
	lostUp, lostDown, status := up().Lost(), len(voice)-len(down), labtest.Status(t, daemon)
	usage, err := daemon.Usage()
	must(t, err)
	peak := float64(usage.PeakResidentBytes) / (1 << 20)
	t.Logf("peak %.0f MiB; %d packets up and %d down; the call lost %d and %d", peak, injected[0], injected[1], lostUp, lostDown)
	if peak >= mostResidentMiB {
		t.Errorf("the daemon took %.0f MiB", peak)
	}
	for i, direction := range []lab.Direction{status.Upload, status.Download} {
		var received int64
		for _, class := range direction.Classes {
			received += class.ReceivedPackets
		}
		// Beside flood and call there are a few packets of the hosts' own.
		if offered := int64(injected[i] + len(voice)); received < 10*int64(len(voice)) || received+direction.DeviceDrops > offered+100 {
			t.Errorf("of %d packets, the classes received %d and the device dropped %d", offered, received, direction.DeviceDrops)
		} else {
			t.Logf("classes %d, device drops %d, unshaped %d", received, direction.DeviceDrops, max(0, offered-received-direction.DeviceDrops))
		}
	}
	must(t, daemon.Stop())
	if lostUp != 0 || lostDown != 0 {
		return fmt.Errorf("the call lost %d packets up and %d down", lostUp, lostDown)
	}
	return nil
}

func countersAddUp(direction lab.Direction) error {
	for _, c := range direction.Classes {
		var drops int64
		for _, count := range c.Drops {
			drops += count
		}
		if c.ReceivedPackets != c.SentPackets+c.DroppedPackets+c.QueuedPackets || c.ReceivedBytes != c.SentBytes+c.DroppedBytes+c.QueuedBytes ||
			drops != c.DroppedPackets || c.QueuedPackets < 0 || c.QueuedBytes < c.QueuedPackets {
			return fmt.Errorf("the counters do not add up: %+v", c)
		}
	}
	return nil
}

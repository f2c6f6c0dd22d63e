//go:build soak

package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

var soakTime = flag.Duration("soak", 30*time.Minute, "how long TestSoak runs")

const soakTop = "interface = 'wan'\nmetrics = '127.0.0.1:9477'\n"

var soakConfigs = []string{
	"upload = '20mbit'\ndownload = '40mbit'",
	"upload = '10mbit'\ndownload = '30mbit'\n[[class]]\nname = 'hosts'\nrate = '30%'\nqueue = 'fair'\nper_host = { rate = '2mbit' }\nmatch = [{ proto = 'tcp' }]",
	"upload = '20mbit'\ndownload = '20mbit'\n[[class]]\nname = 'stream'\nrate = '500kbit'\npolice = { rate = '1mbit', per = 'flow' }\nmatch = [{ port = '9001-9100' }]",
	"upload = { min = '5mbit', max = '25mbit' }\ndownload = '40mbit'\nreflectors = ['203.0.113.2']",
}

// soakRound is ten seconds of transfers, calls, new flows, reloads and clients.
func soakRound(t *testing.T, l *lab.Lab, daemon *lab.Daemon, round int) {
	const length = 10 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	// Senders may fail while the link is away. The counters show that they got through.
	var load sync.WaitGroup
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		bulk := traffic.Bulk{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(server, 0), Fetch: server.Is4() == (round%2 == 0)}
		load.Go(func() { _, _ = bulk.Run(ctx, length) })
	}
	load.Go(func() { _, _ = traffic.Upload(l, lab.Server4, 0, traffic.Voice(length)).Dressed(traffic.G711).Run(ctx) })
	load.Go(func() {
		for port := uint16(9001); ctx.Err() == nil; port = 9001 + (port+1)%100 {
			stream := traffic.Upload(l, lab.Server4, port, traffic.Burst(0, 5, 2000))
			stream.Abandon = true
			_, _ = stream.Run(ctx)
			time.Sleep(20 * ms)
		}
	})
	for step := 0; ctx.Err() == nil; step++ {
		rewrite(t, daemon, soakTop+soakConfigs[(round+step)%len(soakConfigs)])
		for _, command := range []string{"reload", "flows"} {
			_, err := daemon.Ask(command)
			must(t, err)
		}
		labtest.Shell(t, l.Router, "curl --silent --fail --noproxy '*' http://127.0.0.1:9477/metrics")
		if step == 2 {
			labtest.Shell(t, l.Router, []string{"ip link set wan down", "ip link delete wan", "ip link delete weir0 || true"}[round%3])
			must(t, l.Plug())
		}
		time.Sleep(time.Second)
	}
	load.Wait()
}

func TestSoakShowsNoGrowth(t *testing.T) {
	l := labtest.Up(t)
	labtest.Need(t, "nft", "curl")
	labtest.Shell(t, l.Router, `nft 'add table ip nat; add chain ip nat out { type nat hook postrouting priority 100; }; add rule ip nat out oifname "wan" masquerade'`)
	daemon := labtest.StartWeir(t, l, l.Router, soakTop+soakConfigs[0])
	proc, err := procfs.NewProc(daemon.PID())
	must(t, err)
	samples := map[string][]float64{}
	var status lab.Status
	for round, end := 0, time.Now().Add(*soakTime); time.Now().Before(end); round++ {
		soakRound(t, l, daemon, round)
		rewrite(t, daemon, soakTop+soakConfigs[0])
		_, err := daemon.Ask("reload")
		must(t, err)
		before := status.Download.Class("default").SentPackets
		if status = labtest.Status(t, daemon); status.Download.Class("default").SentPackets < before+100 {
			t.Errorf("round %d carried next to nothing", round)
		}
		memory, err := proc.NewStatus()
		must(t, err)
		for name, directory := range map[string]string{"descriptors": "fd", "threads": "task"} {
			entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", daemon.PID(), directory))
			must(t, err)
			samples[name] = append(samples[name], float64(len(entries)))
		}
		samples["heap and stacks, MiB"] = append(samples["heap and stacks, MiB"], float64(memory.RssAnon)/(1<<20))
		samples["goroutines"] = append(samples["goroutines"], float64(status.Process.Goroutines))
	}
	// The first fifth fills the tables.
	for name, all := range samples {
		fifth := func(i int) float64 {
			part := slices.Sorted(slices.Values(all[i*len(all)/5 : (i+1)*len(all)/5]))
			return part[len(part)/2]
		}
		t.Logf("%s, the median of each fifth of %d rounds: %.1f %.1f %.1f %.1f %.1f", name, len(all), fifth(0), fifth(1), fifth(2), fifth(3), fifth(4))
		if fifth(4) > fifth(1)*1.05+1 {
			t.Errorf("%s have grown", name)
		}
	}
	must(t, daemon.Stop())
}

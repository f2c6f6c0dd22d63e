package e2e_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func movingLink(direction, most string, reflector netip.Addr) string {
	return fmt.Sprintf("%s = { min = '4mbit', max = '%s' }\nreflectors = ['%s']\n", direction, most, reflector)
}

func keepBusy(t *testing.T, l *lab.Lab, download bool) {
	t.Helper()
	flow := traffic.Bulk{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(lab.Server4, 0), Fetch: download}
	crowd, err := traffic.StartCrowd(t.Context(), flow, flow, flow, flow)
	must(t, err)
	t.Cleanup(func() { must(t, crowd.Stop()) })
}

func awaitInStatus(t *testing.T, daemon *lab.Daemon, words string, present bool) {
	t.Helper()
	must(t, daemon.Await(func() error {
		status, err := daemon.Ask("status", "--json")
		if err == nil && strings.Contains(status, words) != present {
			err = errors.New(status)
		}
		return err
	}))
}

func TestAMovingRateRisesAndFallsWithTheModem(t *testing.T) {
	for direction, reflector := range map[string]netip.Addr{"upload": lab.Server4, "download": lab.Server6} {
		t.Run(direction, func(t *testing.T) {
			t.Parallel()
			l, download := labtest.Up(t), direction == "download"
			daemon := labtest.StartWeir(t, l, l.Router, "interface = 'wan'\n"+movingLink(direction, "12mbit", reflector))
			awaitRate := func(least, most int64) {
				must(t, daemon.Await(func() error {
					status := labtest.Status(t, daemon)
					if rate := status.Upload.RateBPS + status.Download.RateBPS; rate < least || rate > most {
						return fmt.Errorf("the rate is %d, not from %d to %d", rate, least, most)
					}
					return nil
				}))
			}
			keepBusy(t, l, download)
			awaitRate(12e6, 12e6)
			must(t, l.SetModem(download, 6e6, 300*time.Millisecond))
			awaitRate(4e6, 6e6)
		})
	}
}

func TestProbesGoRoundTheBuckets(t *testing.T) {
	for name, wayIn := range map[string]string{"interface": "interface = 'wan'\ndownload = '4mbit'\n", "routes": lab.ServerRoutes} {
		for _, reflector := range []netip.Addr{lab.Server4, lab.Server6} {
			t.Run(name+" to "+reflector.String(), func(t *testing.T) {
				l := labtest.Up(t)
				daemon := labtest.StartWeir(t, l, l.Router, wayIn+movingLink("upload", "12mbit", reflector)+
					"[[class]]\nname = 'pings'\nrate = '1mbit'\nmatch = [{ proto = 'icmp' }]\n")
				awaitInStatus(t, daemon, `"answering": true`, true)
				if reflector.Is4() {
					awaitInStatus(t, daemon, `"timestamps": true`, true)
				}
				pings := func() int64 {
					status := labtest.Status(t, daemon)
					return status.Upload.Class("pings").ReceivedPackets + status.Download.Class("pings").ReceivedPackets
				}
				time.Sleep(200 * time.Millisecond)
				if seen := pings(); seen != 0 {
					t.Errorf("%d probes went through a bucket", seen)
				}
				labtest.Shell(t, l.Client, "ping -c 1 -W 5 "+reflector.String())
				if pings() == 0 {
					t.Error("another program's ping went round the buckets too")
				}
			})
		}
	}
}

func TestAMovingRateOutlastsItsReflectorAndAReload(t *testing.T) {
	const warning = "no reflector answers"
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, "interface = 'wan'\n"+movingLink("upload", "8mbit", lab.Server4))
	keepBusy(t, l, false)
	labtest.Shell(t, l.Server, "nft 'table inet mute { chain in { type filter hook input priority 0; icmp type timestamp-request drop; }; }'")
	awaitUpload(t, daemon, 8e6)
	labtest.Shell(t, l.Server, "nft add rule inet mute in meta l4proto '{ icmp, ipv6-icmp }' drop")
	awaitInStatus(t, daemon, warning, true)
	reload := func(text string, least, most int64) {
		t.Helper()
		rewrite(t, daemon, text)
		_, err := daemon.Ask("reload")
		must(t, err)
		if rate := labtest.Status(t, daemon).Upload.RateBPS; rate < least || rate > most {
			t.Errorf("the rate is %d, not from %d to %d, after a reload to\n%s", rate, least, most, text)
		}
	}
	// With the reflectors mute, only the test's own stalls can have lowered the rate.
	held := labtest.Status(t, daemon).Upload.RateBPS
	reload("interface = 'wan'\n"+movingLink("upload", "20mbit", lab.Server6), held*99/100, held)
	reload(uploadOf("30mbit"), 30e6, 30e6)
	awaitInStatus(t, daemon, "reflector", false)
	reload("interface = 'wan'\n"+movingLink("upload", "6mbit", lab.Server6), 6e6, 6e6)
	labtest.Shell(t, l.Server, "nft delete table inet mute")
	awaitInStatus(t, daemon, `"answering": true`, true)
	if !strings.Contains(daemon.Stderr(), warning) {
		t.Errorf("the log lacks the warning:\n%s", daemon.Stderr())
	}
}

func TestReflectorsAreFoundOnceTheInterfaceAppears(t *testing.T) {
	l := labtest.Up(t)
	labtest.Shell(t, l.Router, "ip link delete wan")
	daemon, err := l.LaunchWeir(l.Router, "", "--interface", "wan", "--upload", "4mbit-12mbit", "--reflector", lab.Server4.String())
	must(t, err)
	must(t, daemon.Await(func() error {
		if !strings.Contains(daemon.Stderr(), "waiting") {
			return errors.New("weir has not started")
		}
		return nil
	}))
	must(t, l.Plug())
	awaitInStatus(t, daemon, `"answering": true`, true)
}

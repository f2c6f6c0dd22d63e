package e2e_test

import (
	"context"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// A daemon that is stopped for moments falls behind a flood on any machine.
func TestACallLosesNothingWhileTheDeviceOverflows(t *testing.T) {
	for name, wayIn := range map[string]string{"attached": "interface = 'wan'\n", "routes": lab.ServerRoutes} {
		t.Run(name, func(t *testing.T) {
			l := labtest.Up(t)
			daemon := labtest.StartWeir(t, l, l.Router, wayIn+"upload = '10gbit'")
			arrived := sendInBackground(t, traffic.Upload(l, lab.Server6, streamPort, traffic.Voice(2*time.Second)).Dressed(traffic.G711))
			time.Sleep(500 * ms)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			go func() {
				for ; ctx.Err() == nil; time.Sleep(50 * ms) {
					_ = daemon.Signal(syscall.SIGSTOP) // device_drops tells whether this worked
					time.Sleep(100 * ms)
					_ = daemon.Signal(syscall.SIGCONT)
				}
			}()
			_, _, err := traffic.Flood{Client: l.Client, Server: l.Server, Address: lab.Server4, Size: 64, Ragged: true}.Run(ctx)
			must(t, err)
			call, drops := arrived(), labtest.Status(t, daemon).Upload.DeviceDrops
			if call.Lost() > 0 || drops == 0 {
				t.Errorf("the call lost %d packets, and the device dropped %d", call.Lost(), drops)
			}
		})
	}
}

// Without offloads the kernel cuts merged datagrams up, and the receiver checks their sums.
func TestMergedDatagramsArriveWholeAndInOrder(t *testing.T) {
	l := labtest.Up(t)
	labtest.Need(t, "ethtool")
	labtest.Shell(t, l.Client, "ethtool -K eth0 tx off")
	labtest.Shell(t, l.Router, "ethtool -K wan tx off")
	labtest.Shell(t, l.Server, "ethtool -K eth0 rx off")
	labtest.StartWeir(t, l, l.Router, uploadOf("1gbit")+"pacing = 'economy'\n[[class]]\nname = 'all'\nrate = '200mbit'\nbucket = '1MB'\nprefill = '20ms'")
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		trace := labtest.Send(t, traffic.Upload(l, server, streamPort, traffic.Burst(0, 1000, 101)))
		if trace.Lost() > 0 || trace.Arrivals.Reordered() > 0 {
			t.Errorf("%v: %d lost, %d out of order", server, trace.Lost(), trace.Arrivals.Reordered())
		}
	}
	writes, err := strconv.Atoi(strings.TrimSpace(labtest.Shell(t, l.Router, "cat /sys/class/net/weir0/statistics/rx_packets")))
	must(t, err)
	if canMerge := strings.Contains(labtest.Shell(t, l.Router, "ethtool -k weir0"), "tx-udp-segmentation: on"); canMerge != (writes < 2000) {
		t.Errorf("%d writes for 2000 packets; the kernel segments UDP: %v", writes, canMerge)
	}
}

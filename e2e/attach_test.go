package e2e_test

import (
	"errors"
	"io"
	"net/netip"
	"slices"
	"testing"

	"github.com/songgao/water"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestAttachShapesOwnAndForwardedTrafficAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		wantUnchanged := a.rememberState()
		daemon := a.attach(pacedLink)
		a.wantShaped(slices.Concat(a.forwarded(), a.own())...)
		must(t, daemon.Stop())
		wantUnchanged()
	})
}

func TestAttachNeedsOnlyFlags(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	a.daemon = labtest.StartWeir(t, a.Lab, a.Router, "", "--interface", "wan", "--upload", "1mbit", "--download", "2mbit", "--exempt", lab.ServerNet6)
	paths := a.forwarded()
	status := labtest.Status(t, a.daemon)
	if status.Upload.RateBPS != 1e6 || status.Download.RateBPS != 2e6 {
		t.Errorf("the rates are %d and %d", status.Upload.RateBPS, status.Download.RateBPS)
	}
	despiteStalls(t, func() error { return errors.Join(a.burst(paths[0], 500, 3*ms), a.burst(paths[1], 1000, 3*ms)) })
	// Either bucket would overflow.
	must(t, errors.Join(a.burst(paths[2], 9000, 0), a.burst(paths[3], 9000, 0)))
}

func TestAttachShapesBridgedTrafficOnThePortAndRefusesTheBridge(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(_ *testing.T, a *attachLab) {
		paths := a.bridge()
		a.await("ip -brief link show br0", " UP ")
		a.wantRefusal("interface = 'br0'\n"+a.hooks+bothWays, "bridge", "wan")
		a.attach(pacedLink)
		a.wantShaped(paths...)
	})
}

func TestAttachShapesMulticast(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	join := func(host lab.Host, device, group string) {
		labtest.Shell(t, host, "d="+device+" g="+group+`
			ip address add 239.0.0.$g dev $d autojoin; ip address add ff0e::$g dev $d autojoin
			ip route add 239.0.0.0/24 dev $d; ip route add multicast ff0e::/16 dev $d table local`)
	}
	join(a.Modem, "lan", "1")
	join(a.Router, "wan", "2")
	a.attach(pacedLink)
	for _, prefix := range []string{"239.0.0.", "ff0e::"} {
		a.wantShaped(path{a.Router, a.Modem, netip.MustParseAddr(prefix + "1"), false}, path{a.Modem, a.Router, netip.MustParseAddr(prefix + "2"), true})
	}
}

func TestAttachShapesAnInterfaceWithoutEthernetHeader(t *testing.T) {
	t.Parallel()
	withEachHook(t, "ip link delete wan", func(t *testing.T, a *attachLab) {
		open := func(host lab.Host, name string) (device *water.Interface) {
			must(t, host.Do(func() (err error) {
				device, err = water.New(water.Config{DeviceType: water.TUN, PlatformSpecificParams: water.PlatformSpecificParams{Name: name}})
				return err
			}))
			t.Cleanup(func() { device.Close() })
			return device
		}
		near, far := open(a.Router, "wan"), open(a.Modem, "lan")
		must(t, a.Plug())
		relay := func(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) } // ends when they close
		go relay(near, far)
		go relay(far, near)

		a.attach(pacedLink)
		a.wantShaped(slices.Concat(a.forwarded(), a.own()[:2])...)
		a.wantSameFiles()
	})
}

// wantSameFiles sends a file over TCP in each direction and family.
func (a *attachLab) wantSameFiles() {
	a.t.Helper()
	for _, server := range servers {
		for _, fetch := range []bool{false, true} {
			wantSameFile(a.t, traffic.Bulk{From: a.Client, To: a.Server, Destination: netip.AddrPortFrom(server, 0), Fetch: fetch}, 128<<10)
		}
	}
}

func TestAttachLetsExemptPrefixesPass(t *testing.T) {
	t.Parallel()
	for prefix, exempt := range map[string]int{lab.ServerNet4: 0, "::/0": 1} {
		a := newAttachLab(t, "")
		a.attach("exempt = ['" + prefix + "']\n" + pacedLink)
		families := slices.Collect(slices.Chunk(a.forwarded(), 2))
		a.wantPassing(families[exempt]...)
		a.wantShaped(families[1-exempt]...)
	}
}

func TestAttachExemptsTheLANAsItsAddressesChange(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	labtest.Shell(t, a.Modem, "ip address add 192.0.2.1/24 dev lan; ip address add fd00:9::1/64 dev lan nodad")
	toModem := func(addresses ...string) (paths []path) {
		for _, address := range addresses {
			paths = append(paths, path{a.Client, a.Modem, netip.MustParseAddr(address), false})
		}
		return paths
	}
	a.attach("exempt = ['lan']\n" + pacedLink)
	a.wantPassing(toModem("198.51.100.1", "2001:db8:1::1")...)
	a.wantPassing(path{a.Modem, a.Client, lab.Client4, true})
	a.wantShaped(a.forwarded()[:2]...)

	later := toModem("192.0.2.1", "fd00:9::1")
	a.wantShaped(later...)
	a.onRouter("ip address add fd00:9::2/64 dev wan nodad; ip address add 192.0.2.2/24 dev wan")
	must(t, a.daemon.Await(func() error { return a.counted(tally{}, func() error { return a.burst(later[0], 200, 0) }) }))
	a.wantPassing(later...)
	a.onRouter("ip address delete fd00:9::2/64 dev wan; ip address delete 192.0.2.2/24 dev wan")
	must(t, a.daemon.Await(func() error { return a.limited(later...) }))
}

func TestAttachKeepsJumboFramesWhole(t *testing.T) {
	t.Parallel()
	const jumbo = 9000
	a := newAttachLab(t, "")
	for _, host := range []lab.Host{a.Client, a.Router, a.Modem, a.Server} {
		labtest.Shell(t, host, "for d in $(ls /sys/class/net | grep -E '^(eth0|lan|wan)$'); do ip link set $d mtu 9000; done")
	}
	a.attach("upload = '100mbit'\ndownload = '100mbit'\n" + pacedClass)
	for _, p := range a.forwarded() {
		a.wantCounted(oneWay(p.download, burstPackets), func() error { return a.burst(p, jumbo, pacedGap) })
	}
	a.wantSameFiles()
}

func TestAttachKeepsChecksumsRight(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	checkChecksums(t, a.Lab)
	a.onRouter("ethtool -K lan tx off")
	a.attach(bothWays)
	a.wantSameFiles()
}

func TestAttachKeepsAClassToItsDirection(t *testing.T) {
	t.Parallel()
	for direction, shaped := range map[string]int{"upload": 0, "download": 1} {
		a := newAttachLab(t, "")
		a.attach(pacedLink + "direction = '" + direction + "'")
		a.wantShaped(a.forwarded()[shaped])
		a.wantPassing(a.forwarded()[1-shaped])
	}
}

func TestAttachShapesOneDirectionAlone(t *testing.T) {
	t.Parallel()
	for direction, shaped := range map[string]int{"upload": 0, "download": 1} {
		a := newAttachLab(t, "")
		a.attach(direction + " = '10mbit'\n" + pacedClass)
		a.wantShaped(a.forwarded()[shaped])
		a.wantPassing(a.forwarded()[1-shaped])
	}
}

package e2e_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// frameAddresses are of no host in the lab, so that a bridge floods the frame and nobody answers.
var frameAddresses = []byte{2, 0, 0, 0, 1, 1, 2, 0, 0, 0, 1, 2}

// frameSocket sends and receives whole Ethernet frames.
type frameSocket int

func openFrameSocket(t *testing.T, host lab.Host, device string) frameSocket {
	t.Helper()
	var socket int
	must(t, host.Do(func() error {
		port, err := net.InterfaceByName(device)
		if err != nil {
			return err
		}
		if socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err != nil {
			return err
		}
		t.Cleanup(func() { unix.Close(socket) })
		all := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
		return errors.Join(
			unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
			unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
			unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 8<<20),
			unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: all, Ifindex: port.Index}))
	}))
	return frameSocket(socket)
}

// receive returns a frame as it was on the wire, or nil if none waits.
func (s frameSocket) receive() []byte {
	frame, control := make([]byte, 2000), make([]byte, 100)
	n, _, _, _, err := unix.Recvmsg(int(s), frame, control, unix.MSG_DONTWAIT)
	if err != nil {
		return nil
	}
	// The kernel reports the outermost tag beside the frame.
	beside := (*unix.TpacketAuxdata)(unsafe.Pointer(&control[unix.CmsgLen(0)]))
	if beside.Status&unix.TP_STATUS_VLAN_VALID == 0 {
		return frame[:n]
	}
	return slices.Insert(frame[:n], len(frameAddresses), words(beside.Vlan_tpid, beside.Vlan_tci)...)
}

// carry sends copies of a frame, and returns how many reach the other socket unchanged.
func (s frameSocket) carry(t *testing.T, to frameSocket, frame []byte, copies int) (arrived int) {
	t.Helper()
	for range copies {
		_, err := unix.Write(int(s), frame)
		must(t, err)
	}
	for silence := 0; arrived < copies && silence < 20; silence++ {
		time.Sleep(10 * ms)
		for got := to.receive(); got != nil; got = to.receive() {
			if bytes.Equal(got, frame) {
				arrived, silence = arrived+1, 0
			}
		}
	}
	return arrived
}

// carryThree checks that three copies of a frame all arrive unchanged.
func (s frameSocket) carryThree(t *testing.T, to frameSocket, frame []byte) error {
	const copies = 3
	t.Helper()
	if arrived := s.carry(t, to, frame, copies); arrived != copies {
		return fmt.Errorf("%d of %d frames arrived unchanged: % x", arrived, copies, frame[:40])
	}
	return nil
}

func words(values ...uint16) (b []byte) {
	for _, value := range values {
		b = binary.BigEndian.AppendUint16(b, value)
	}
	return b
}

// ipPacket returns the EtherType and a packet that carries UDP to a port, or ICMPv6.
func ipPacket(t *testing.T, version int, transport interface {
	gopacket.SerializableLayer
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}) []byte {
	t.Helper()
	protocol := layers.IPProtocolUDP
	if transport.LayerType() == layers.LayerTypeICMPv6 {
		protocol = layers.IPProtocolICMPv6
	}
	var etherType uint16 = unix.ETH_P_IP
	var ip interface {
		gopacket.SerializableLayer
		gopacket.NetworkLayer
	} = &layers.IPv4{Version: 4, TTL: 255, Protocol: protocol, SrcIP: net.IP{192, 0, 2, 8}, DstIP: net.IP{192, 0, 2, 9}}
	if version == 6 {
		etherType, ip = unix.ETH_P_IPV6, &layers.IPv6{Version: 6, HopLimit: 255, NextHeader: protocol, SrcIP: net.ParseIP("fe80::8"), DstIP: net.ParseIP("fe80::9")}
	}
	must(t, transport.SetNetworkLayerForChecksum(ip))
	buffer := gopacket.NewSerializeBuffer()
	must(t, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, ip, transport, gopacket.Payload(randomBytes(300))))
	return append(words(etherType), buffer.Bytes()...)
}

func udpPacket(t *testing.T, version int, port layers.UDPPort) []byte {
	t.Helper()
	return ipPacket(t, version, &layers.UDP{SrcPort: port, DstPort: port})
}

// bridgeEnds bridges the router, and returns sockets on the hosts at its two ports.
func (a *attachLab) bridgeEnds() (client, modem frameSocket) {
	a.t.Helper()
	a.bridge()
	return openFrameSocket(a.t, a.Client, "eth0"), openFrameSocket(a.t, a.Modem, "lan")
}

func TestAttachShapesTaggedFramesAndKeepsTheirTags(t *testing.T) {
	t.Parallel()
	withEachHook(t, "", func(t *testing.T, a *attachLab) {
		client, modem := a.bridgeEnds()
		router := openFrameSocket(t, a.Router, "wan")
		a.attach(pacedLink)
		for _, tags := range [][]byte{
			words(unix.ETH_P_8021Q, 0xa007), words(unix.ETH_P_8021Q, 0),
			words(unix.ETH_P_8021AD, 0x2064, unix.ETH_P_8021Q, 0xa007),
		} {
			for _, version := range []int{4, 6} {
				frame := slices.Concat(frameAddresses, tags, udpPacket(t, version, streamPort))
				a.wantCounted(tally{6, 3}, func() error {
					return errors.Join(client.carryThree(t, modem, frame), router.carryThree(t, modem, frame), modem.carryThree(t, client, frame))
				})
			}
		}
	})
}

func TestAttachPassesPPPoEAndNamesTheRemedy(t *testing.T) {
	t.Parallel()
	a := newAttachLab(t, "")
	client, modem := a.bridgeEnds()
	a.attach(pacedLink)
	const versionAndType, session, pppIPv4 = 0x1100, 1, 0x21 // RFC 2516, RFC 1332
	ip := udpPacket(t, 4, streamPort)[2:]
	frame := slices.Concat(frameAddresses, words(unix.ETH_P_PPP_SES, versionAndType, session, uint16(2+len(ip)), pppIPv4), ip)
	must(t, errors.Join(client.carryThree(t, modem, frame), modem.carryThree(t, client, frame)))
	a.awaitLog("--interface ppp0")
}

func TestAttachNeverStarvesControlTrafficYetLimitsIt(t *testing.T) {
	t.Parallel()
	icmp := func(kind uint8) []byte {
		return ipPacket(t, 6, &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(kind, 0)})
	}
	const ethernet, addressLengths, request = 1, 0x0604, 1 // RFC 826
	for name, packet := range map[string][]byte{
		"ARP":                    append(words(unix.ETH_P_ARP, ethernet, unix.ETH_P_IP, addressLengths, request), randomBytes(300)...),
		"neighbour solicitation": icmp(layers.ICMPv6TypeNeighborSolicitation),
		"router advertisement":   icmp(layers.ICMPv6TypeRouterAdvertisement),
		"DHCP":                   udpPacket(t, 4, 67),
		"DHCPv6":                 udpPacket(t, 6, 547),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const link, flood = 200 * traffic.Kbit, 300
			a := newAttachLab(t, "")
			client, modem := a.bridgeEnds()
			// A class that takes everything and is full for minutes, as under a flood.
			a.attach("upload = '200kbit'\ndownload = '200kbit'\n[[class]]\nname = 'full'\nrate = '1kbit'\nbucket = '20packets'")
			frame, filler := slices.Concat(frameAddresses, packet), slices.Concat(frameAddresses, udpPacket(t, 4, streamPort))
			for _, ends := range [][2]frameSocket{{client, modem}, {modem, client}} {
				from, to := ends[0], ends[1]
				from.carry(t, to, filler, 50)
				must(t, from.carryThree(t, to, frame))
				despiteStalls(t, func() error {
					start := time.Now()
					arrived := from.carry(t, to, frame, flood)
					// Beyond a burst of 4 kB and one packet, control traffic gets far less than a tenth of the link.
					if limit := 4000 + int64(len(frame)) + (link / 10).Bytes(time.Since(start)); int64(arrived*len(frame)) > limit {
						return fmt.Errorf("%d frames of %d bytes got round the limit", arrived, len(frame))
					}
					return nil
				})
			}
			status := labtest.Status(t, a.daemon)
			if status.Upload.Class("full").DroppedPackets < flood || status.Download.Class("full").DroppedPackets < flood {
				t.Errorf("the class was not full: %+v", status)
			}
		})
	}
}

func TestTheBudgetOfControlTrafficFollowsAReload(t *testing.T) {
	t.Parallel()
	const class = "[[class]]\nname = 'full'\nrate = '1kbit'\nbucket = '20packets'"
	a := newAttachLab(t, "")
	client, modem := a.bridgeEnds()
	a.attach("upload = '100gbit'\n" + class)
	rewrite(t, a.daemon, a.onWAN("upload = '200kbit'\n"+class))
	_, err := a.daemon.Ask("reload")
	must(t, err)
	frame, start := slices.Concat(frameAddresses, udpPacket(t, 4, 67)), time.Now()
	arrived := client.carry(t, modem, frame, 300)
	if limit := 4000 + 2*int64(len(frame)) + (20 * traffic.Kbit).Bytes(time.Since(start)); int64(arrived*len(frame)) > limit {
		t.Errorf("%d frames of %d bytes got round the limit", arrived, len(frame))
	}
}

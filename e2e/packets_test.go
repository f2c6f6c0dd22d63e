package e2e_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

var servers = []netip.Addr{lab.Server4, lab.Server6}

// checkChecksums makes the router finish every checksum, so that the other
// hosts verify them. Between veth devices nobody would.
func checkChecksums(t *testing.T, l *lab.Lab) {
	t.Helper()
	labtest.Need(t, "ethtool")
	labtest.Shell(t, l.Router, "ethtool -K wan tx off")
	labtest.Shell(t, l.Modem, "ethtool -K lan rx off")
	labtest.Shell(t, l.Server, "ethtool -K eth0 rx off")
}

// wantSameFile sends random bytes over TCP, and compares their hashes.
func wantSameFile(t *testing.T, bulk traffic.Bulk, size int64) {
	t.Helper()
	from, to, err := bulk.Connect(t.Context())
	must(t, err)
	defer to.Close()
	must(t, to.SetDeadline(time.Now().Add(time.Minute)))
	sent, received, done := sha256.New(), sha256.New(), make(chan error, 1)
	go func() {
		defer from.Close()
		_, err := io.CopyBuffer(io.MultiWriter(from, sent), io.LimitReader(rand.NewChaCha8([32]byte{}), size), make([]byte, 1<<20))
		done <- err
	}()
	n, err := io.Copy(received, to)
	must(t, err)
	must(t, <-done)
	if n != size || !bytes.Equal(sent.Sum(nil), received.Sum(nil)) {
		t.Errorf("%d of %d bytes arrived at %s, or the hashes differ", n, size, bulk.Destination)
	}
}

func TestLargeFileArrivesWithTheSameHash(t *testing.T) {
	const size = 16 << 20
	// Super-packets leave as single segments, in pieces, and whole.
	for _, rate := range []string{"100mbit", "1gbit", "20gbit"} {
		t.Run(rate, func(t *testing.T) {
			l := labtest.Up(t)
			checkChecksums(t, l)
			daemon := labtest.StartWeir(t, l, l.Router, lab.ServerRoutes+"upload = '"+rate+"'")
			wantSameFile(t, traffic.Bulk{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(lab.Server4, 0)}, size)
			wantSameFile(t, traffic.Bulk{From: l.Router, To: l.Server, Destination: netip.AddrPortFrom(lab.Server6, 0)}, size)
			if class := labtest.Status(t, daemon).Upload.Class("default"); class.SentBytes < 2*size || class.SentBytes > 1500*class.SentPackets {
				t.Errorf("counted %+v", class)
			}
			if bad := labtest.Shell(t, l.Server, "nstat -asz TcpInCsumErrors"); strings.Fields(bad)[2] != "0" {
				t.Errorf("the server saw %s", bad)
			}
		})
	}
}

// udpPair returns a socket on one host that is connected to one on another.
func udpPair(t *testing.T, from, to lab.Host, destination netip.AddrPort) (sender, receiver *net.UDPConn) {
	t.Helper()
	address := net.UDPAddrFromAddrPort(destination)
	must(t, to.Do(func() (err error) { receiver, err = net.ListenUDP("udp", address); return err }))
	t.Cleanup(func() { receiver.Close() })
	must(t, from.Do(func() (err error) { sender, err = net.DialUDP("udp", nil, address); return err }))
	t.Cleanup(func() { sender.Close() })
	return sender, receiver
}

// wantDatagram reads one datagram, and returns where it came from.
func wantDatagram(t *testing.T, receiver *net.UDPConn, want []byte) netip.AddrPort {
	t.Helper()
	must(t, receiver.SetReadDeadline(time.Now().Add(10*time.Second)))
	got := make([]byte, 1<<16)
	n, from, err := receiver.ReadFromUDPAddrPort(got)
	if err != nil || !bytes.Equal(got[:n], want) {
		t.Fatalf("read %d bytes, %v; want the %d that were sent", n, err, len(want))
	}
	return from
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}

func TestUDPSuperPacketIsCountedAndCutAsItsDatagrams(t *testing.T) {
	const segments, size = 50, 1000
	l := labtest.Up(t)
	checkChecksums(t, l)
	daemon := startStreamClass(t, l, "10mbit", "rate = '1000pps'\nbucket = '40packets'")
	for i, server := range servers {
		sender, receiver := udpPair(t, l.Client, l.Server, netip.AddrPortFrom(server, streamPort))
		raw, err := sender.SyscallConn()
		must(t, err)
		must(t, raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_UDP, unix.UDP_SEGMENT, size) }))
		must(t, err)
		payload := randomBytes(segments * size)
		_, err = sender.Write(payload)
		must(t, err)
		for n := range 40 {
			wantDatagram(t, receiver, payload[n*size:][:size])
		}
		if class := awaitReceived(t, daemon, int64(i+1)*segments); class.DelayMicros.Max < 39_000 {
			t.Errorf("the datagrams did not wait their turns: %+v", class)
		}
	}
}

func TestEveryFragmentLandsInTheClassOfItsFirst(t *testing.T) {
	l := labtest.Up(t)
	daemon := startStreamClass(t, l, "10mbit", "rate = '5mbit'")
	for i, server := range servers {
		sender, receiver := udpPair(t, l.Client, l.Server, netip.AddrPortFrom(server, streamPort))
		_, err := sender.Write(randomBytes(4000))
		must(t, err)
		wantDatagram(t, receiver, randomBytes(4000))
		awaitReceived(t, daemon, int64(i+1)*3)
	}
}

func TestSIPpCallPassesWithoutLoss(t *testing.T) {
	const rtpPackets = 236 + 10 // in SIPp's recordings of speech and of a key press
	labtest.Need(t, "sipp")
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, lab.ServerRoutes+
		"upload = '1mbit'\n[[class]]\nname = 'stream'\nrate = '128kbit'\nmatch = [{ proto = 'udp', remote_port = 6000 }]")
	labtest.Shell(t, l.Server, `nft 'add table ip count; add chain ip count in { type filter hook input priority 0; }; add rule ip count in udp dport 6000 counter'`)
	flood := sendInBackground(t, traffic.Upload(l, lab.Server4, streamPort, traffic.Constant(2*traffic.Mbit, 6*time.Second, 1500).Later(time.Second)))
	callee, err := l.Start(l.Server, "sipp", "-sn", "uas", "-i", lab.Server4.String(), "-mp", "6000", "-m", "1", "-nostdin")
	must(t, err)
	labtest.Shell(t, l.Client, fmt.Sprintf("cd %s; ln -s /usr/share/sip-tester pcap; sipp -sn uac_pcap %s -i %s -m 1 -nostdin -timeout 30 -timeout_error",
		l.Dir, lab.Server4, lab.Client4))
	must(t, callee.Stop())

	if flood().Lost() == 0 {
		t.Error("the flood beside the call did not fill the link")
	}
	awaitReceived(t, daemon, rtpPackets)
	if counted := labtest.Shell(t, l.Server, "nft list table ip count"); !strings.Contains(counted, fmt.Sprint("packets ", rtpPackets, " ")) {
		t.Errorf("want %d packets at the callee:\n%s", rtpPackets, counted)
	}
}

package e2e_test

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// listedFlow is an entry of `weir flows --json` as a user's script reads it.
type listedFlow struct {
	Proto       string `json:"proto"`
	Src         string `json:"src"`
	Dst         string `json:"dst"`
	DstPort     uint16 `json:"dst_port"`
	Local       string `json:"local"`
	Direction   string `json:"direction"`
	Packets     int    `json:"packets"`
	Bytes       int    `json:"bytes"`
	Class       string `json:"class"`
	Reason      string `json:"reason"`
	CallPackets int    `json:"call_packets"`
}

func listFlows(t *testing.T, daemon *lab.Daemon, flags ...string) []listedFlow {
	t.Helper()
	text, err := daemon.Ask("flows", append(flags, "--json")...)
	must(t, err)
	var list struct {
		Flows []listedFlow `json:"flows"`
	}
	must(t, json.Unmarshal([]byte(text), &list))
	return list.Flows
}

func TestFlowsTellTheirClassAndTheHostBehindNAT(t *testing.T) {
	a := newAttachLab(t, homeFirewall)
	daemon := a.attach(pacedLink)
	labtest.Send(t, traffic.Upload(a.Lab, lab.Server4, streamPort, traffic.Burst(0, 5, 200)))
	want := []listedFlow{{
		Proto: "udp", Src: lab.RouterWAN4.String(), Dst: lab.Server4.String(), DstPort: streamPort, Local: lab.Client4.String(),
		Direction: "upload", Packets: 5, Bytes: 1000, Class: "stream", Reason: "rule 1 of class stream: port 9000",
	}}
	if got := listFlows(t, daemon, "--class", "stream", "--address", lab.Client4.String()); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFlowsAreListedOnceEachHoweverMany(t *testing.T) {
	const count, firstPort = 1000, 20000
	a := newAttachLab(t, "")
	daemon := a.attach("upload = '100mbit'")
	var socket *net.UDPConn
	must(t, a.Client.Do(func() (err error) { socket, err = net.ListenUDP("udp", nil); return err }))
	defer socket.Close()
	// Sending again makes up for whatever a busy machine lost.
	must(t, daemon.Await(func() error {
		for i := range uint16(count) {
			_, err := socket.WriteToUDPAddrPort([]byte{0}, netip.AddrPortFrom(lab.Server4, firstPort+i))
			must(t, err)
		}
		flows, ports := listFlows(t, daemon, "--address", lab.Server4.String()), map[uint16]bool{}
		for _, flow := range flows {
			ports[flow.DstPort] = true
		}
		if len(flows) != count || len(ports) != count {
			return fmt.Errorf("%d flows to %d ports, want %d", len(flows), len(ports), count)
		}
		return nil
	}))
}

func TestBuiltinClassesHonourMarks(t *testing.T) {
	a := newAttachLab(t, "")
	daemon := a.attach(bothWays)
	for dscp, want := range map[uint8]string{46: "voice", 34: "video", 8: "background", 1: "background", 0: "default"} {
		stream := traffic.Upload(a.Lab, lab.Server6, streamPort+uint16(dscp), traffic.Burst(0, 3, 200))
		stream.DSCP = dscp
		labtest.Send(t, stream)
		if got := listFlows(t, daemon, "--port", fmt.Sprint(stream.Destination.Port())); len(got) != 1 || got[0].Class != want {
			t.Errorf("DSCP %d: got %+v, want class %s", dscp, got, want)
		}
	}
}

// rtpStream is unmarked RTP (RFC 3550) at a steady rate of frames.
type rtpStream struct {
	class, kind                  string
	payloadType                  byte
	clockRate                    int
	framesPerSecond              int
	packetsPerFrame, packetBytes int
}

const (
	callSeconds = 2
	// recognitionPackets is how many packets may pass before a stream is recognised.
	recognitionPackets = 10
)

func (s rtpStream) packets() int { return callSeconds * s.framesPerSecond * s.packetsPerFrame }

func (s rtpStream) send(conn *net.UDPConn) error {
	const version2, marker = 2 << 6, 1 << 7
	datagram, start := randomBytes(s.packetBytes), time.Now()
	for number := range s.packets() {
		frame := number / s.packetsPerFrame
		time.Sleep(time.Until(start.Add(time.Duration(frame) * time.Second / time.Duration(s.framesPerSecond))))
		datagram[0], datagram[1] = version2, s.payloadType
		if s.packetsPerFrame > 1 && (number+1)%s.packetsPerFrame == 0 {
			datagram[1] |= marker
		}
		binary.BigEndian.PutUint16(datagram[2:], uint16(number))
		binary.BigEndian.PutUint32(datagram[4:], uint32(frame*s.clockRate/s.framesPerSecond))
		if _, err := conn.Write(datagram); err != nil {
			return err
		}
	}
	return nil
}

// receive wants every packet, in order.
func (s rtpStream) receive(conn *net.UDPConn) error {
	err := conn.SetReadDeadline(time.Now().Add((callSeconds + 3) * time.Second))
	datagram := make([]byte, s.packetBytes)
	for want := 0; err == nil && want < s.packets(); want++ {
		_, err = conn.Read(datagram)
		if got := int(binary.BigEndian.Uint16(datagram[2:])); err == nil && got != want {
			err = fmt.Errorf("%s: packet %d came in place of %d", s.kind, got, want)
		}
	}
	return err
}

func (s rtpStream) checkListing(flows []listedFlow) error {
	if len(flows) != 1 || flows[0].Class != s.class || flows[0].Packets != s.packets() ||
		flows[0].CallPackets < s.packets()-recognitionPackets || !strings.HasPrefix(flows[0].Reason, "RTP "+s.kind) {
		return fmt.Errorf("%d packets of %s are listed as %+v", s.packets(), s.kind, flows)
	}
	return nil
}

func TestUnmarkedCallStaysWholeBesideUploads(t *testing.T) {
	streams := []rtpStream{
		{class: "voice", kind: "audio", payloadType: 0, clockRate: 8000, framesPerSecond: 50, packetsPerFrame: 1, packetBytes: 172},
		{class: "video", kind: "video", payloadType: 96, clockRate: 90000, framesPerSecond: 30, packetsPerFrame: 9, packetBytes: 1200},
	}
	despiteStalls(t, func() error {
		a := newAttachLab(t, "")
		daemon := a.attach("upload = '9500kbit'")
		// A fair share among these is a fifth of what the video needs.
		upload := traffic.Bulk{From: a.Client, To: a.Server, Destination: netip.AddrPortFrom(lab.Server4, 0)}
		crowd, err := traffic.StartCrowd(t.Context(), slices.Repeat([]traffic.Bulk{upload}, 16)...)
		must(t, err)
		time.Sleep(500 * ms) // until they fill the link

		var call errgroup.Group
		for i, stream := range streams {
			sender, receiver := udpPair(t, a.Client, a.Server, netip.AddrPortFrom(lab.Server4, streamPort+uint16(i)))
			must(t, receiver.SetReadBuffer(1<<20))
			call.Go(func() error { return stream.send(sender) })
			call.Go(func() error { return stream.receive(receiver) })
		}
		err = call.Wait()
		must(t, crowd.Stop())
		for i, stream := range streams {
			err = cmp.Or(err, stream.checkListing(listFlows(t, daemon, "--calls", "--port", fmt.Sprint(streamPort+i))))
		}
		if bulk := labtest.Status(t, daemon).Upload.Class("default"); err == nil && bulk.DroppedPackets == 0 {
			err = fmt.Errorf("the uploads never filled the link: %+v", bulk)
		}
		return err
	})
}

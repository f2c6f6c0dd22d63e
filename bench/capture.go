package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/pion/rtp"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// rtpIdentity tells a packet from all others, also under SRTP.
type rtpIdentity struct {
	source, timestamp uint32
	sequence          uint16
}

// crossing is an RTP packet that left the client.
type crossing struct {
	rtpIdentity
	video         bool
	size          int
	sent, arrived time.Time // arrived is zero for one that was lost
}

// crossings lists packets in the order of sending.
type crossings []crossing

// captureRTP returns what became of the RTP that the client sends during play.
func captureRTP(l *lab.Lab, play func() error) (crossings, error) {
	const inFlight = 500 * time.Millisecond // more than any queue on the way holds
	var atServer crossings
	atClient, err := tcpdump(l, l.Client, func() (err error) {
		atServer, err = tcpdump(l, l.Server, func() error {
			defer time.Sleep(inFlight)
			return play()
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(atClient) == 0 {
		return nil, errors.New("the client sent no RTP")
	}
	arrived := map[rtpIdentity]time.Time{}
	for _, packet := range slices.Backward(atServer) {
		arrived[packet.rtpIdentity] = packet.sent
	}
	for i := range atClient {
		atClient[i].arrived = arrived[atClient[i].rtpIdentity]
	}
	return atClient, nil
}

// tcpdump returns the client's RTP as a host sees it during play, with the time of capture as sent.
func tcpdump(l *lab.Lab, host lab.Host, play func() error) (crossings, error) {
	path := filepath.Join(l.Dir, host.Namespace+".pcap")
	process, err := l.Start(host, "tcpdump", "-i", "eth0", "-Z", "root", "--immediate-mode", "-s", "128", "-B", "8192",
		"-w", path, "udp and src host "+lab.Client4.String())
	if err != nil {
		return nil, err
	}
	if err := process.Await(func() error { return logged(process, "listening on") }); err != nil {
		return nil, err
	}
	if err := errors.Join(play(), process.Stop()); err != nil {
		return nil, err
	}
	if err := logged(process, "\n0 packets dropped by kernel"); err != nil {
		return nil, err
	}
	return readRTP(path)
}

func logged(process *lab.Process, words string) error {
	if log := process.Stderr(); !strings.Contains(log, words) {
		return errors.New("tcpdump says: " + log)
	}
	return nil
}

func readRTP(path string) (packets crossings, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return nil, err
	}
	for source := gopacket.NewPacketSource(reader, reader.LinkType()); ; {
		packet, err := source.NextPacket()
		if errors.Is(err, io.EOF) {
			return packets, nil
		}
		if err != nil {
			return nil, err
		}
		if seen, ok := asRTP(packet); ok {
			packets = append(packets, seen)
		}
	}
}

// asRTP leaves out SIP, STUN and DTLS by their version bits, and RTCP by its types (RFC 5761).
func asRTP(packet gopacket.Packet) (crossing, bool) {
	const firstRTCP, firstDynamic = 64, 96
	udp, ok := packet.TransportLayer().(*layers.UDP)
	if !ok {
		return crossing{}, false
	}
	var header rtp.Header
	_, err := header.Unmarshal(udp.Payload)
	dynamic := header.PayloadType >= firstDynamic
	return crossing{
		rtpIdentity: rtpIdentity{header.SSRC, header.Timestamp, header.SequenceNumber},
		video:       dynamic && header.PayloadType != opusPayloadType,
		size:        packet.Metadata().Length - modemOverheadBytes,
		sent:        packet.Metadata().Timestamp,
	}, err == nil && header.Version == 2 && (dynamic || header.PayloadType < firstRTCP)
}

// stream returns the first stream of video or of audio, if there is one, from a time on. That
// leaves out retransmissions, which are a later stream. It must last about as long as was asked for.
func (c crossings) stream(video bool, from time.Time, length time.Duration) (crossings, error) {
	const startUp = 500 * time.Millisecond
	first := slices.IndexFunc(c, func(p crossing) bool { return p.video == video })
	if first < 0 {
		return nil, nil
	}
	stream := slices.DeleteFunc(slices.Clone(c), func(p crossing) bool { return p.source != c[first].source || p.sent.Before(from) })
	if len(stream) == 0 || stream[len(stream)-1].sent.Sub(from) < length-startUp {
		return nil, errors.New("the sender ended its stream early")
	}
	return stream, nil
}

func (c crossings) trace() traffic.Trace {
	trace := traffic.Trace{Sent: len(c)}
	for number, packet := range c {
		if !packet.arrived.IsZero() {
			trace.Arrivals = append(trace.Arrivals,
				traffic.Arrival{Number: number, Size: packet.size, Sent: packet.sent, Arrived: packet.arrived})
		}
	}
	return trace
}

// frames groups the packets of each stream by their timestamp.
func (c crossings) frames() map[rtpIdentity]crossings {
	frames := map[rtpIdentity]crossings{}
	for _, packet := range c {
		frame := rtpIdentity{source: packet.source, timestamp: packet.timestamp}
		frames[frame] = append(frames[frame], packet)
	}
	return frames
}

// Package replay runs a capture through the engine on a virtual clock.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/shaper"
)

// Options describes a replay.
type Options struct {
	Config *config.Config
	// Local holds the destinations of downloads. It also stands for the
	// interface's own prefixes where those are exempt.
	Local []netip.Prefix
	// MTU is the length past which a TCP packet is cut into segments. With zero,
	// only those are cut that no IP header could describe.
	MTU int
	// Out, if not nil, gets a pcap of the packets as they leave.
	Out io.Writer
	// Plot records what [Result.WritePlot] needs.
	Plot bool
}

// direction has the lanes of upload or of download.
type direction struct{ usual, exempt *lane }

type player struct {
	Options
	exempt           []netip.Prefix
	upload, download direction
	lanes            []*lane
	clock            clock
	// now is the time of the last arrival or departure.
	now    time.Duration
	out    *capture.Writer
	result Result
}

// Run replays a capture until the last packet has left. A capture that is cut
// off or damaged gives both the result so far and an error.
func Run(input io.Reader, options Options) (*Result, error) {
	reader, err := capture.NewReader(input)
	if err != nil {
		return nil, err
	}
	p := newPlayer(options)
	var record capture.Record
	for err = reader.Read(&record); err == nil; err = reader.Read(&record) {
		p.play(&record)
	}
	if n := p.result.Packets; n > 0 && n == p.result.UnknownLinkPackets {
		return nil, fmt.Errorf("link type %d is not supported; record on an Ethernet, PPP, loopback or tunnel interface, or with tcpdump -i any", p.result.unknownLink)
	}
	p.departUntil(shaper.Never - 1)
	if p.out != nil {
		if err := p.out.Flush(); err != nil {
			return nil, fmt.Errorf("cannot write the packets that leave: %w", Cause(err))
		}
	}
	p.conclude()
	switch {
	case errors.Is(err, io.EOF):
		err = nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the capture is cut off after %d packets; the results cover those", p.result.Packets)
	default:
		err = fmt.Errorf("the capture is damaged after %d packets (%w); the results cover those", p.result.Packets, err)
	}
	return &p.result, err
}

func newPlayer(options Options) *player {
	p := &player{Options: options, exempt: options.Config.Exempt}
	if p.Config.ExemptLAN {
		p.exempt = slices.Concat(p.exempt, p.Local)
	}
	marks := classify.NewUnboundedMarks()
	newDirection := func(link *config.Link, download bool) direction {
		classifying := classify.Options{Download: download, UploadMarks: marks, KeepFlows: true}
		d := direction{usual: newLane(link, directionName(download)+" is not shaped", classifying)}
		if link != nil && p.Plot {
			d.usual.timeline = newTimeline(d.usual.Scheduler, len(link.Schedule.Classes))
		}
		if p.lanes = append(p.lanes, d.usual); len(p.exempt) > 0 {
			d.exempt = newLane(nil, "the remote address is exempt", classifying)
			p.lanes = append(p.lanes, d.exempt)
		}
		return d
	}
	p.upload, p.download = newDirection(p.Config.Upload, false), newDirection(p.Config.Download, true)
	if p.Out != nil {
		p.out = capture.NewWriter(p.Out)
	}
	return p
}

func (p *player) play(record *capture.Record) {
	p.result.count(record)
	if record.IP == nil {
		return
	}
	arrival := p.clock.arrival(record.Time)
	p.departUntil(arrival)
	p.now = arrival

	source, destination := record.Addresses()
	way, remote := &p.upload, destination
	if contains(p.Local, destination) {
		way, remote = &p.download, source
	}
	l := way.usual
	if contains(p.exempt, remote) {
		l = way.exempt
	}
	whole := padded(&l.Pool, record.IP, min(record.Length, longestPacket))
	whole.NotIP = !source.IsValid() // zeros would make up a flow
	if record.Length > cmp.Or(p.MTU, longestPacket) && p.arriveInSegments(l, record, whole) {
		return
	}
	if p.MTU == 0 && record.Length > int(shaper.FullPacket) {
		p.result.oversized++
	}
	p.arrive(l, whole)
}

func contains(prefixes []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func (p *player) arrive(l *lane, arriving *packet.Packet) {
	l.timeline.advance(p.now)
	l.Enqueue(p.now, arriving)
	p.depart(l)
	l.timeline.noteLevels()
}

// departUntil sends what is due up to a time, each packet at its own.
func (p *player) departUntil(end time.Duration) {
	for {
		first := p.lanes[0]
		for _, l := range p.lanes[1:] {
			if l.wakeAt < first.wakeAt {
				first = l
			}
		}
		if first.wakeAt > end {
			return
		}
		p.now = first.wakeAt
		first.timeline.advance(p.now)
		p.depart(first)
	}
}

// depart sends what is due now.
func (p *player) depart(l *lane) {
	for {
		leaving, wakeAt := l.Dequeue(p.now)
		if leaving == nil {
			l.wakeAt = max(wakeAt, p.now+1)
			return
		}
		if ip := leaving.IP(); p.out != nil {
			p.out.Write(p.clock.timestamp(p.now), ip, len(ip)-int(leaving.Missing))
		}
		l.Pool.Release(leaving)
	}
}

package classify

import (
	"slices"
	"time"

	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/table"
)

const (
	// MaxWatched is how many UDP flows are watched for calls at one time. Past
	// it, those that are no call give way first.
	MaxWatched = 1 << 13
	// watchTime is how long an idle flow that is no call is watched.
	watchTime = 10 * time.Second
	// Each packet of a call puts off its being forgotten by a step, up to the most.
	tenureStep, mostTenure = 20 * time.Millisecond, 5 * time.Second
)

type callEntry = table.Entry[packet.Flow, callState]

// callState is what is remembered about a UDP flow that may be a call.
type callState struct {
	detector call.Detector
	service  Service
	// classes holds one more than the last class of each stream; the first is
	// for packets that are not recognised.
	classes [call.MaxStreams + 1]uint16
	kinds   [call.MaxStreams + 1]call.Kind // what each was last taken for
}

// Service is what the shaper did to the audio and video packets of a flow.
type Service struct {
	Sent, Dropped        int64
	TotalDelay, MaxDelay time.Duration
}

func (f *flow) callState(key *packet.Flow) *callState {
	if f.call == nil || !f.call.Has(key) {
		return nil
	}
	return &f.call.Value
}

// tenure makes a full table give up new flows before a call, even one that pauses.
func (f *flow) tenure() time.Duration {
	return time.Duration(min(f.packets, int64(mostTenure/tenureStep))) * tenureStep
}

// hasRoomToWatch keeps flows of one packet from pushing out a call that is
// about to be recognised.
func (c *Classifier) hasRoomToWatch(f *flow) bool { return f.packets > 0 || !c.calls.Full() }

// observe shows each datagram of a UDP packet to its flow's detector, and
// returns the verdict on the last.
func (c *Classifier) observe(now time.Duration, key *packet.Flow, f *flow, p *packet.Packet, h *packet.Headers) (verdict call.Verdict) {
	if f.callState(key) == nil || f.call.Expires < now {
		f.call, _ = c.calls.Take(now, key)
	}
	payload := p.IP()[min(h.Transport+packet.UDPHeaderLength, len(p.IP())):]
	captured := max(0, len(payload)-int(p.Missing))
	detector, start := &f.call.Value.detector, 0
	for range p.Segments() - 1 {
		size := int(p.Offload.SegmentSize)
		detector.Observe(now, payload[start:max(start, min(start+size, captured))], size)
		start += size
	}
	verdict = detector.Observe(now, payload[start:max(start, captured)], len(payload)-start)
	f.restsUntil = now + detector.Rest(now)
	if f.callPackets > 0 || verdict.Stream != 0 {
		f.call.Expires = c.expiry(now, FlowTimeout+f.tenure())
	} else {
		f.call.Expires = c.expiry(now, watchTime)
	}
	return verdict
}

// streamOf returns the stream that a waiting packet belongs to by now. One that
// came before the call was recognised goes with the first.
func (s *callState) streamOf(tag packet.Tag) uint8 {
	if tag.Stream != 0 {
		return tag.Stream
	}
	return uint8(max(0, slices.IndexFunc(s.kinds[:], func(kind call.Kind) bool { return kind != call.None })))
}

// followStream notes a packet's class, and returns the class in which the
// earlier packets of its stream wait if that is another, or else -1.
func (s *callState) followStream(stream uint8, class uint16) (from int) {
	before := s.classes[stream]
	if before == 0 {
		before = s.classes[0]
	}
	if s.classes[stream] = class + 1; stream == 0 || before == class+1 {
		return -1
	}
	return int(before) - 1
}

// Served records that a packet has left after the given delay, or was dropped.
// Only the packets of calls are counted.
func (c *Classifier) Served(p *packet.Packet, delay time.Duration, dropped bool) {
	if p.Tag.Stream != 0 {
		c.servedCall(p, delay, dropped)
	}
}

func (c *Classifier) servedCall(p *packet.Packet, delay time.Duration, dropped bool) {
	entry := c.flows.At(p.Tag.Flow)
	state, segments := entry.Value.callState(&entry.Key), int64(p.Segments())
	switch {
	case state == nil:
	case dropped:
		state.service.Dropped += segments
	default:
		s := &state.service
		s.Sent, s.TotalDelay, s.MaxDelay = s.Sent+segments, s.TotalDelay+time.Duration(segments)*delay, max(s.MaxDelay, delay)
	}
}

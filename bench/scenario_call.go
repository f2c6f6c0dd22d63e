package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// stockScenario needs CAKE and fq_codel, which not every kernel has.
const stockScenario = "stockcall"

// How a call fares on a crowded link when weir is told only the link's rate.
func init() {
	alone := []contender{unconfigured(false)}
	withPeers := append(slices.Clone(alone), noShaper, callTBF, htbByPorts)
	clean := slices.Concat(cleanVoice, cleanVideo, fullLink)
	download := tenMbit
	download.download = true
	trials := []trial{
		tenMbit.trial("crowded call", withPeers, clean, videoCall{}.measure),
		tenMbit.trial("120 kB key frames", withPeers,
			slices.Concat(cleanVoice, []metric{{videoLost, atMost(0)}, {name: videoDelay}, {name: bulkOfRest}}),
			videoCall{keyFramePeriod: 2 * time.Second}.measure),
		download.trial("download", []contender{unconfigured(true), noShaper},
			[]metric{{name: voiceLost}, {name: voiceDelay}, {name: videoLost}, {name: videoDelay}, {name: bulkOfRest}},
			videoCall{}.measure),
	}

	unharmed := slices.Concat(cleanVoice, cleanVideo, []metric{{bulkOfLink, atLeast(20)}})
	for _, f := range []flood{
		{name: "RTP video", format: traffic.H264, size: 1228},
		{name: "RTP audio", format: traffic.G711, size: 200},
		{name: "EF", dscp: dscpEF, size: 1228},
	} {
		trials = append(trials,
			tenMbit.trial(f.name+" flood, then the call", alone, unharmed, videoCall{flood: &f, start: time.Second}.measure),
			tenMbit.trial("the call, then "+f.name+" flood", alone, unharmed, videoCall{flood: &f, floodStart: callOpening}.measure))
	}

	office := callLink{rate: 5 * traffic.Mbit, modem: lab.Modem{Rate: spell(modemMargin * 5 * traffic.Mbit)}}
	for _, calls := range []int{20, 40} {
		trials = append(trials, office.trial(fmt.Sprintf("%d G.711 calls", calls), alone,
			[]metric{{voiceLost, atMost(0)}, {voiceDelay, under(20)}, {name: voiceWorst}, {name: bulkOfLink}},
			phoneCalls{established: calls}.measure))
	}
	trials = append(trials, office.trial("40 G.711 calls, then 10 more", alone,
		[]metric{{voiceLost, atMost(0)}, {name: voiceDelay}, {name: voiceWorst}, {name: newestLost}, {name: bulkOfLink}},
		phoneCalls{established: 40, newest: 10}.measure))
	scenarios["call"] = trials

	scenarios[stockScenario] = []trial{
		tenMbit.trial("unmarked", append(slices.Clone(alone), fqCodel, cake), clean, videoCall{}.measure),
		tenMbit.trial("marked EF and AF41", append(slices.Clone(alone), fqCodelByMarks, cake), clean, videoCall{marked: true}.measure),
	}
}

// flood is a stream of half as much again as the link can carry, which poses as a call.
type flood struct {
	name   string
	format *traffic.RTP
	dscp   uint8
	size   int
}

// videoCall is voice and video, each on a flow of its own.
type videoCall struct {
	keyFramePeriod    time.Duration
	marked            bool
	flood             *flood
	start, floodStart time.Duration
}

func (v videoCall) measure(ctx context.Context, c crowded) (figures, error) {
	length := callOpening + c.duration + coolDown
	voice := c.media(traffic.G711, callVoicePort, traffic.Voice(length).Later(v.start))
	video := c.media(traffic.H264, callVideoPort, traffic.Video(length, v.keyFramePeriod).Later(v.start))
	if v.marked {
		voice.DSCP, video.DSCP = dscpEF, dscpAF41
	}
	streams := []traffic.Stream{voice, video}
	if f := v.flood; f != nil {
		schedule := traffic.Constant(1.5*c.link.rate, v.start+length-v.floodStart, f.size)
		stream := c.stream(schedule.Batched(2 * time.Millisecond).Later(v.floodStart)).Dressed(f.format)
		stream.DSCP = f.dscp
		streams = append(streams, stream)
	}
	traces, measured, err := c.playCalls(ctx, v.start+callOpening, streams)
	if err == nil {
		measured.addCall(traces[:1], traces[1:2])
	}
	return measured, err
}

// phoneCalls are calls of which the newest start when the others have had their first second.
type phoneCalls struct{ established, newest int }

func (p phoneCalls) measure(ctx context.Context, c crowded) (figures, error) {
	const packetPeriod = 20 * time.Millisecond
	var streams []traffic.Stream
	for i := range p.established + p.newest {
		start := rand.N(packetPeriod) // telephones do not send in step
		if i >= p.established {
			start += callOpening
		}
		streams = append(streams, c.media(traffic.G711, 0, traffic.Voice(callOpening+c.duration+coolDown-start).Later(start)))
	}
	traces, measured, err := c.playCalls(ctx, callOpening, streams)
	if err == nil {
		measured.addCall(traces[:p.established], nil)
		measured[newestLost] = percentLost(traces[p.established:])
	}
	return measured, err
}

func (c crowded) media(format *traffic.RTP, port uint16, schedule traffic.Schedule) traffic.Stream {
	stream := c.stream(schedule).Dressed(format)
	stream.Destination, stream.Abandon = netip.AddrPortFrom(stream.Destination.Addr(), port), false
	return stream
}

// playCalls returns the streams' traces and the crowd's figures, both from a time on.
func (c crowded) playCalls(ctx context.Context, from time.Duration, streams []traffic.Stream) ([]traffic.Trace, figures, error) {
	var traces []traffic.Trace
	bulk, err := c.watchBulk(ctx, from, func(ctx context.Context) (err error) {
		traces, err = traffic.RunAll(ctx, streams...)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	measured := bulk.figures(traces...)
	for i, stream := range streams {
		traces[i] = traces[i].Since(from, stream.Schedule)
	}
	return traces, measured, nil
}

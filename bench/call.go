package main

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	voiceLost, voiceDelay, voiceWorst = "voice lost, %", "voice p99, ms", "voice max, ms"
	videoLost, videoDelay             = "video lost, %", "video p99, ms"
	newestLost                        = "newest calls lost, %"
	bulkOfRest, bulkOfLink            = "bulk, % of what is left", "bulk, % of the link"

	// callOpening of a call is left out of its figures.
	callOpening = time.Second
	// wireOverheadBytes is what Ethernet adds to an IP packet, and weir counts by default.
	wireOverheadBytes = 38
)

// A call's ports are even, as RTP's are, and lie below those that the kernel hands out.
var (
	callVoicePort = 16384 + 2*rand.N[uint16](4000)
	callVideoPort = 24576 + 2*rand.N[uint16](4000)
)

var (
	cleanVoice = []metric{{voiceLost, atMost(0)}, {voiceDelay, atMost(3)}}
	cleanVideo = []metric{{videoLost, atMost(0)}, {videoDelay, atMost(20)}}
	fullLink   = []metric{{bulkOfRest, atLeast(95)}}
)

// callLink is a shaper's rate, and the modem behind it.
type callLink struct {
	rate     traffic.Rate
	modem    lab.Modem
	download bool
}

var tenMbit = callLink{rate: 9500 * traffic.Kbit, modem: lab.Modem{Rate: "10mbit", Buffer: 300 * time.Millisecond}}

// trial measures calls on the link beside a crowd of cubic transfers.
func (k callLink) trial(name string, contenders []contender, metrics []metric, measure func(context.Context, crowded) (figures, error)) trial {
	crowding := link{rate: k.rate, congestion: "cubic", settle: 2 * time.Second, stretch: 1}
	return trial{
		name: name, modem: k.modem, shaping: shaping{rate: k.rate}, contenders: contenders, metrics: metrics,
		measure: func(ctx context.Context, s setup) (figures, error) {
			return crowding.run(ctx, s, contest{download: k.download, hosts: fromClient(crowdFlows), measure: measure})
		},
	}
}

// bulkUse is what the crowd took of the link in a span of time.
type bulkUse struct {
	from, to   time.Time
	wire, link traffic.Rate
}

// watchBulk runs calls, and watches the crowd for the measured time, which starts after a wait.
func (c crowded) watchBulk(ctx context.Context, wait time.Duration, calls func(context.Context) error) (bulkUse, error) {
	use := bulkUse{link: c.link.rate}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return calls(ctx) })
	group.Go(func() error {
		if err := pause(ctx, wait); err != nil {
			return err
		}
		use.from = time.Now()
		goodputs, err := c.crowd.Goodput(func() error { return pause(ctx, c.duration) })
		use.to, use.wire = time.Now(), total(goodputs)*(fullPacketBytes+wireOverheadBytes)/segmentBytes
		return err
	})
	err := group.Wait()
	return use, err
}

// figures sets the crowd's rate against the link's, and against what the calls' packets left of it.
func (b bulkUse) figures(calls ...traffic.Trace) figures {
	var wireBytes int64
	for _, call := range calls {
		for _, arrival := range call.Arrivals {
			if arrival.Arrived.After(b.from) && arrival.Arrived.Before(b.to) {
				wireBytes += int64(arrival.Size + wireOverheadBytes)
			}
		}
	}
	left := b.link - traffic.RateOf(wireBytes, b.to.Sub(b.from))
	return figures{bulkOfLink: float64(100 * b.wire / b.link), bulkOfRest: float64(100 * b.wire / left)}
}

// addCall sets the figures of a call's two media. One of which nothing arrived has no delay.
func (f figures) addCall(voice, video []traffic.Trace) {
	f[voiceLost], f[videoLost] = percentLost(voice), percentLost(video)
	if delays := allDelays(voice); len(delays) > 0 {
		f[voiceDelay], f[voiceWorst] = milliseconds(delays.Percentile(99)), milliseconds(delays.Percentile(100))
	}
	if delays := allDelays(video); len(delays) > 0 {
		f[videoDelay] = milliseconds(delays.Percentile(99))
	}
}

func percentLost(traces []traffic.Trace) float64 {
	var lost, sent int
	for _, trace := range traces {
		lost, sent = lost+trace.Lost(), sent+trace.Sent
	}
	return 100 * float64(lost) / float64(sent)
}

func allDelays(traces []traffic.Trace) (delays traffic.Durations) {
	for _, trace := range traces {
		delays = append(delays, trace.Arrivals.Delays()...)
	}
	return delays
}

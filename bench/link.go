package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	// modemOverheadBytes is the Ethernet header that the lab's modem counts. weir is told to
	// count the same, so that modemMargin holds for packets of any size.
	modemOverheadBytes = 14
	modemMargin        = 1.05
	fullFrameBytes     = fullPacketBytes + modemOverheadBytes
	segmentBytes       = fullPacketBytes - 20 - 32 // less IPv4, and TCP with timestamps

	// crowdFlows is how many transfers it takes to crowd a link.
	crowdFlows = 16

	masquerade = `nft 'table ip home { chain out { type nat hook postrouting priority srcnat; oifname wan masquerade; }; }'`
)

func addNAT(l *lab.Lab) error {
	_, err := l.Router.Shell(masquerade)
	return err
}

// link is a home's access link: a router that masquerades, with weir attached, behind a modem
// that is a little faster.
type link struct {
	rate       traffic.Rate // weir's, in each direction
	congestion string
	// settle is the time that TCP gets to leave slow start, and the modem to drain what that
	// queued, which it does only by its margin.
	settle time.Duration
	// stretch multiplies the measured time, so that a slow link carries enough packets.
	stretch int
}

func links() (all []link) {
	for _, k := range []link{
		{rate: 2 * traffic.Mbit, settle: 10 * time.Second, stretch: 4},
		{rate: 20 * traffic.Mbit, settle: 5 * time.Second, stretch: 1},
		{rate: 200 * traffic.Mbit, settle: time.Second, stretch: 1},
	} {
		for _, k.congestion = range []string{"cubic", "bbr"} {
			all = append(all, k)
		}
	}
	return all
}

// crowded is a measurement on a link whose transfers have settled.
type crowded struct {
	setup
	link  link
	crowd *traffic.Crowd
}

// contest is what happens on a link.
type contest struct {
	download bool
	classes  string       // of weir's configuration; none for the default ones
	hosts    []netip.Addr // the home's end of each transfer
	metrics  []metric
	measure  func(context.Context, crowded) (figures, error)
}

func fromClient(flows int) []netip.Addr { return slices.Repeat([]netip.Addr{lab.Client4}, flows) }

// register adds a contest on this link to a scenario.
func (k link) register(scenario string, c contest) {
	scenarios[scenario] = append(scenarios[scenario], trial{
		name:    fmt.Sprintf("%v, %s, %s", k.rate, k.congestion, directionName(c.download)),
		modem:   lab.Modem{Rate: spell(modemMargin * k.rate)},
		prepare: addNAT,
		contenders: configured(attachToWAN + fmt.Sprintf("upload = %q\ndownload = %[1]q\noverhead = { bytes = %d }\n%s",
			spell(k.rate), modemOverheadBytes, c.classes)),
		metrics: c.metrics,
		measure: func(ctx context.Context, s setup) (figures, error) { return k.run(ctx, s, c) },
	})
}

func (k link) run(ctx context.Context, s setup, c contest) (_ figures, err error) {
	s.download, s.duration = c.download, s.duration*time.Duration(k.stretch)
	flows := slices.Repeat([]traffic.Bulk{s.bulk()}, len(c.hosts))
	for i, host := range c.hosts {
		flows[i].Source, flows[i].Congestion = host, k.congestion
	}
	crowd, err := traffic.StartCrowd(ctx, flows...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, crowd.Stop()) }()
	if err := pause(ctx, k.settle); err != nil {
		return nil, err
	}
	return c.measure(ctx, crowded{s, k, crowd})
}

const linkUse = "link use, %"

// use returns the goodput of all flows, in percent of what the link's rate allows.
func (k link) use(goodputs []traffic.Rate) float64 {
	return 100 * float64(total(goodputs)/k.rate) * fullFrameBytes / segmentBytes
}

func total(rates []traffic.Rate) (sum traffic.Rate) {
	for _, rate := range rates {
		sum += rate
	}
	return sum
}

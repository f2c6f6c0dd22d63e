package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	worstHostError = "worst host's rate error, %"
	hostBytes      = "bytes for a host without backlog"
	idleCPU        = "CPU afterwards, % of a core"

	liveHosts = 60_000
	// Each host may send one packet in hostGap, and is offered hostRounds of them, faster.
	hostPacketBytes = 64
	hostGap         = 2 * time.Second
	hostRounds      = 4

	// hostsNet is the server's, in the lab. RFC 2544 sets it aside for benchmarks.
	hostsNet = "198.18.0.0/15"
	hostsEF  = 46
)

var hostRate = traffic.RateOf(hostPacketBytes, hostGap)

const hostsConfig = attachToWAN + countIPBytes + `upload = "1gbit"
[[class]]
name = "hosts"
rate = "500mbit"
bucket = "64MB"
per_host = { key = "remote", rate = "%s", bucket = "2kB" }
match = [{ dscp = %d }]
`

// Whether each of very many hosts gets the rate of its own bucket, and what they cost.
func init() {
	common := []metric{{worstHostError, atMost(1)}, {lostPackets, atMost(0)}, {hostBytes, atMost(200)}}
	scenarios["hosts"] = []trial{{
		name:       "60,000 live",
		prepare:    routeHosts,
		contenders: configured(fmt.Sprintf(hostsConfig, spell(hostRate), hostsEF)),
		metrics:    append([]metric{{idleCPU, under(0.5)}}, common...),
		measure:    measureLiveHosts,
	}, {
		name:       "1,000,000 on the virtual clock",
		contenders: []contender{{weir.name, noShaper.start}},
		metrics:    append([]metric{{idleWakeUps, atMost(0)}}, common...),
		measure:    measureVirtualHosts,
	}}
}

func routeHosts(l *lab.Lab) error {
	_, modemErr := l.Modem.Run("ip", "route", "add", hostsNet, "via", lab.Server4.String())
	_, serverErr := l.Server.Run("ip", "route", "add", "local", hostsNet, "dev", "lo")
	return errors.Join(modemErr, serverErr)
}

func measureLiveHosts(ctx context.Context, s setup) (figures, error) {
	// A round without the mark makes the same flows known, and passes the buckets by. What the
	// marked round then adds is the hosts' own memory: a first packet never waits.
	var resident [2]float64
	for i, dscp := range []uint8{0, hostsEF} {
		_, err := s.toEveryHost(1, dscp).Run(ctx)
		usage, usageErr := s.process.Usage()
		if err := errors.Join(err, usageErr); err != nil {
			return nil, err
		}
		resident[i] = float64(usage.ResidentBytes)
	}
	if err := pause(ctx, hostGap); err != nil {
		return nil, err
	}
	trace, err := s.toEveryHost(hostRounds, hostsEF).Run(ctx)
	if err != nil {
		return nil, err
	}
	departures := make(hostDepartures, liveHosts)
	for _, arrival := range trace.Arrivals {
		departures[arrival.Number%liveHosts].add(arrival.Arrived.Sub(trace.Arrivals[0].Arrived))
	}
	idle, err := s.watchCPU(ctx, func() error { return nil })
	measured := departures.figures()
	measured[hostBytes], measured[idleCPU] = max(0, resident[1]-resident[0])/liveHosts, idle[cpuPercent]
	return measured, err
}

func (s setup) toEveryHost(rounds int, dscp uint8) traffic.Stream {
	const port, roundTime = 9000, hostGap * 6 / 10
	offered := traffic.RateOf(liveHosts*hostPacketBytes, roundTime)
	schedule := traffic.Constant(offered, time.Duration(rounds+1)*roundTime, hostPacketBytes)[:rounds*liveHosts]
	stream := traffic.Upload(s.lab, netip.IPv4Unspecified(), port, schedule.Batched(2*time.Millisecond))
	stream.Source, stream.DSCP, stream.Spread = netip.AddrPortFrom(lab.Client4, port), dscp, hostAddresses(liveHosts)
	if rounds > 1 {
		stream.Linger = hostGap // the last round is still waiting when the sender ends
	}
	return stream
}

func hostAddresses(count int) []netip.Addr {
	addresses, address := make([]netip.Addr, count), netip.MustParsePrefix(hostsNet).Addr()
	for i := range addresses {
		address = address.Next()
		addresses[i] = address
	}
	return addresses
}

// hostDepartures holds, for each host, when its packets left.
type hostDepartures []span

type span struct {
	first, last time.Duration
	packets     int
}

func (s *span) add(at time.Duration) {
	if s.packets == 0 {
		s.first = at
	}
	s.last = at
	s.packets++
}

// figures takes a host with fewer than two packets to have no rate at all.
func (d hostDepartures) figures() figures {
	measured := figures{}
	for _, host := range d {
		var rate traffic.Rate
		if host.packets > 1 {
			rate = traffic.RateOf(int64(host.packets-1)*hostPacketBytes, max(host.last-host.first, 1))
		}
		measured[worstHostError] = max(measured[worstHostError], percentOff(float64(rate), float64(hostRate)))
		measured[lostPackets] += float64(hostRounds - host.packets)
	}
	return measured
}

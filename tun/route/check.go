package route

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// How firewall rules name weir's devices.
const (
	intoDeviceMatch = `oifname "weir*" (iptables: -o weir+)`
	fromDeviceMatch = `iifname "weir*" (iptables: -i weir+)`
)

// journey is how a probe fared on each leg; nil means that it was dropped.
type journey struct {
	probe
	// direct is the way without weir, inward that into the device, and outward
	// that from the device.
	direct, inward, outward *sighting
}

// checkPath refuses to steer traffic that passes now, and would be dropped or
// lose its source NAT on the way through the device, and traffic that is
// dropped now and would pass. Real packets find out, so every kind of firewall
// is judged by what it does.
func (s *Steering) checkPath() error {
	journeys, err := s.travel()
	if err != nil {
		return fmt.Errorf("cannot test the firewall: %w", err)
	}
	var dropped, opened error
	warned := map[string]bool{}
	for _, j := range journeys {
		switch {
		case j.direct == nil && j.hasCarrier() && j.inward != nil && j.inward.intoDevice && j.outward != nil:
			opened = fmt.Errorf("cannot route %s: traffic from %s that the firewall now drops would get past it through weir's device; use `interface` instead of `routes`, or drop it for %s too",
				j.prefix, j.origin(), intoDeviceMatch)
		case j.direct == nil || j.direct.destination != j.destination:
			// Traffic that does not get there anyway loses nothing.
		case j.inward != nil && !j.inward.intoDevice:
			if key := j.origin() + j.prefix.String(); !warned[key] {
				warned[key] = true
				s.log.Warn("an earlier routing rule takes this traffic, so it is not shaped; `interface` would shape it", "from", j.origin(), "to", j.prefix)
			}
		case j.direct.source != j.source:
			return fmt.Errorf("cannot route %s: source NAT applies to traffic from %s (%s becomes %s) and would be skipped; use `interface` instead of `routes`",
				j.prefix, j.origin(), j.source, j.direct.source)
		case j.inward == nil:
			chain := "forward"
			if j.ingress == nil {
				chain = "output"
			}
			dropped = firewallError(j.probe, "on its way into", chain, intoDeviceMatch)
		case j.outward == nil && dropped == nil:
			dropped = firewallError(j.probe, "as it comes back from", "forward", fromDeviceMatch)
		}
	}
	return cmp.Or(dropped, opened)
}

func firewallError(p probe, leg, chain, match string) error {
	return fmt.Errorf("cannot route %s: the firewall would drop traffic from %s %s weir's device; use `interface` instead of `routes`, or accept it for %s in the %s chain",
		p.prefix, p.origin(), leg, match, chain)
}

// travel sends each probe along all three legs.
func (s *Steering) travel() (journeys []journey, err error) {
	network, err := readNetwork()
	if err != nil {
		return nil, err
	}
	var probes []probe
	for _, family := range s.families() {
		probes = append(probes, network.planProbes(s.mirrored, family)...)
	}
	trap, err := s.setTrap()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, deleteFilterTable(trap.table)) }()
	prober := &prober{device: s.device, trap: trap}

	outward, err := prober.observe(probes, prober.writeBack)
	if err != nil {
		return nil, err
	}
	// Probes that stand in for a link without carrier must meet NAT, too.
	if err := deleteFilterTable(s.filterTable(untrackedTablePrefix)); err != nil {
		return nil, err
	}
	direct, err := prober.observe(probes, prober.originate)
	if err != nil {
		return nil, err
	}
	inward, err := s.observeInward(prober, probes)
	if err != nil {
		return nil, err
	}
	for i, probe := range probes {
		if !probe.hasCarrier() {
			inward[i] = &sighting{intoDevice: true} // this leg cannot be tested
		}
		journeys = append(journeys, journey{probe, direct[i], inward[i], outward[i]})
	}
	return journeys, nil
}

// observeInward steers the probes, and nothing else, for as long as they take.
func (s *Steering) observeInward(p *prober, probes []probe) (seen []*sighting, err error) {
	for _, family := range s.families() {
		forwarded := newRule(family, steeringPriority, s.table(mirrorTable))
		forwarded.Sport = netlink.NewRulePortRange(probeSourcePort, probeSourcePort)
		own := newRule(family, steeringPriority, s.table(mirrorTable))
		own.IPProto = unix.IPPROTO_RAW
		for _, rule := range []*netlink.Rule{forwarded, own} {
			if err := netlink.RuleAdd(rule); err != nil {
				return nil, fmt.Errorf("add a routing rule: %w", err)
			}
			defer func() { err = errors.Join(err, deleteRule(rule)) }()
		}
	}
	return p.observe(probes, p.originate)
}

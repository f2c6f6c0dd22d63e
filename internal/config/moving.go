package config

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	maxReflectors = 16
	// rungRatio separates the rates that a moving link can take.
	rungRatio     = 1.01
	movingExample = `{ min = "2mbit", max = "30mbit" }`
)

var wholeLink = rateOrShare{percent: big.NewRat(100, 1)}

// Moving describes a link whose rate is found while it runs. The link's own
// Schedule is the one to start with.
type Moving struct {
	Min, Max shaper.Rate

	direction direction
	slowest   sched.Config
	classes   []directedClass
	// rungs remembers schedules, so that a rate that comes again makes no garbage.
	rungs map[int]sched.Config
	mu    sync.Mutex
}

// At returns the schedule for a rate, which is rounded down by less than 1% and
// kept between Min and Max. All schedules have the same classes and policers.
func (m *Moving) At(bitsPerSecond float64) sched.Config {
	// The margin keeps a rung's own rate, which is rounded, on that rung.
	const margin = 1e-3
	rung := int(math.Log(max(bitsPerSecond/m.Min.PerSecond(), 1))/math.Log(rungRatio) + margin)
	rate := min(math.Round(m.Min.PerSecond()*math.Pow(rungRatio, float64(rung))), m.Max.PerSecond())
	if bitsPerSecond >= m.Max.PerSecond() {
		rung, rate = -1, m.Max.PerSecond()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	schedule, known := m.rungs[rung]
	if !known {
		var err error
		if schedule, err = m.resolve(shaper.BitsPerSecond(rate)); err != nil {
			schedule = m.rungs[0] // Both ends are valid, so only rounding can bring this about.
		}
		m.rungs[rung] = schedule
	}
	return schedule
}

func (m *Moving) resolve(rate shaper.Rate) (sched.Config, error) {
	link, classes := m.slowest, slices.Clone(m.classes)
	link.Rate = rate
	if rate != m.Min {
		shareOutAgain(link, classes)
	}
	for i := range classes {
		if ceil := &classes[i].ceil.each[m.direction].value; ceil.percent == nil && m.outgrows(ceil.rate, rate) {
			*ceil = wholeLink
		}
	}
	return withClasses(m.direction, link, classes)
}

// outgrows reports whether a ceiling is above the link as it is now, but not as it can be.
func (m *Moving) outgrows(ceil, link shaper.Rate) bool {
	least := millibits(ceil, smallestPacket)
	return least > millibits(link, 0) && least <= millibits(m.Max, 0)
}

// newMoving takes classes that fit the slowest link, and checks them at both ends.
func newMoving(d direction, slowest sched.Config, fastest shaper.Rate, classes []directedClass) (m *Moving, err error) {
	for _, class := range classes {
		if class.police == nil {
			continue
		}
		if rate := class.police.rate.each[d]; rate.value.percent != nil {
			return nil, rate.errorf(`a policer cannot follow a link that moves, as the %s does; give it a rate such as "1mbit", or limit the class with ceil`, d)
		}
	}
	m = &Moving{Min: slowest.Rate, Max: fastest, direction: d, slowest: slowest, classes: classes, rungs: map[int]sched.Config{}}
	if m.rungs[-1], err = m.resolve(m.Max); err != nil {
		return nil, err
	}
	m.rungs[0], err = m.resolve(m.Min)
	return m, err
}

// movingSettings is what the file says of moving links. A min is in settings.rates.
type movingSettings struct {
	max        [directionCount]located[shaper.Rate]
	reflectors located[[]netip.Addr]
}

// rateRange is the rate of a moving link as written.
type rateRange struct{ min, max located[shaper.Rate] }

var movingSection = section[rateRange]{example: movingExample, fields: []field[rateRange]{
	{
		Key{"min", "", "RATE", "The rate that a moving link starts at and never goes under. The classes' rates must fit it. Required."},
		func(r *rateRange, v *value) error { return r.min.read(v, parseLinkRate) },
	},
	{
		Key{"max", "", "RATE", "The rate that it never goes over. Required."},
		func(r *rateRange, v *value) error { return r.max.read(v, parseLinkRate) },
	},
}}

func (s *settings) readLinkRate(d direction, v *value) error {
	table := asRangeTable(v)
	if table.shape != tableShape {
		return s.rates[d].read(v, parseLinkRate)
	}
	var r rateRange
	if err := movingSection.read(&r, table.qualified()); err != nil {
		return err
	}
	switch {
	case !r.min.given || !r.max.given:
		return v.errorf("a link that moves needs both min and max; write %s = %s, or one rate for a fixed link", d, movingExample)
	case r.min.value.PerSecond() >= r.max.value.PerSecond():
		return v.errorf("the %s's min (%s) is not under its max (%s); swap them, or give one rate for a fixed link", d, FormatRate(r.min.value), FormatRate(r.max.value))
	}
	s.rates[d], s.moving.max[d] = r.min, r.max
	return nil
}

// asRangeTable turns "2mbit-30mbit", which a flag can hold, into the table
// that it stands for. Any other value stays as it is.
func asRangeTable(v *value) *value {
	scalar := v
	if v.shape == listShape && len(v.items) == 1 {
		scalar = v.items[0]
	}
	low, high, found := strings.Cut(inASCII(scalar.tidyText()), "-")
	if !found || strings.TrimSpace(low) == "" || strings.HasSuffix(strings.ToLower(low), "e") {
		return v
	}
	table := newTable(v.position, v.key)
	table.set(&value{position: v.position, key: "min", text: low})
	table.set(&value{position: v.position, key: "max", text: high})
	return table
}

func (s *settings) readReflectors(v *value) error {
	hosts := s.moving.reflectors.at(v)
	if err := readEach(hosts, v, parseReflector); err != nil {
		return err
	}
	// A host that is named twice must not vote twice.
	if *hosts = slices.Compact(slices.SortedFunc(slices.Values(*hosts), netip.Addr.Compare)); len(*hosts) > maxReflectors {
		return v.errorf("there are %d reflectors, and the limit is %d; three are enough", len(*hosts), maxReflectors)
	}
	return nil
}

func parseReflector(text string) (netip.Addr, error) {
	host, err := netip.ParseAddr(text)
	if err != nil || host.Zone() != "" {
		return host, errors.New(`is not an IP address; give one without a prefix length, port or zone, such as "192.0.2.1" (names are not looked up)`)
	}
	if host = host.Unmap(); !host.IsGlobalUnicast() && !host.IsLinkLocalUnicast() {
		return host, errors.New("is not a host beyond the link; give one that answers ping from the far side")
	}
	return host, nil
}

// resolveReflectors returns none unless a direction moves.
func (s *settings) resolveReflectors() (hosts []netip.Addr, err error) {
	for d, fastest := range s.moving.max {
		if !fastest.given {
			continue
		}
		if hosts = s.moving.reflectors.value; len(hosts) == 0 {
			return nil, fastest.errorf(`the %s moves, and its rate is found by pinging hosts beyond the link; name one or three, as in reflectors = ["192.0.2.1"] or --reflector 192.0.2.1`, direction(d))
		}
	}
	return hosts, nil
}

// describeRate spells the rate of a link, fixed or moving.
func (l *Link) describeRate() string {
	if l.Moving == nil {
		return FormatRate(l.Schedule.Rate)
	}
	return fmt.Sprintf("moves from %s to %s; shares follow it, and are shown at %s",
		FormatRate(l.Moving.Min), FormatRate(l.Moving.Max), FormatRate(l.Schedule.Rate))
}

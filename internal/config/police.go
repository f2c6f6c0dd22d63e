package config

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	defaultPoliceBurstTime = 100 * time.Millisecond
	defaultWindow          = time.Second
	defaultSlots           = 10
	minSlotTime            = time.Microsecond
)

var (
	algorithmNames = names[sched.Algorithm]{
		{"token-bucket", sched.TokenBucket}, {"leaky-meter", sched.LeakyMeter}, {"fixed-window", sched.FixedWindow},
		{"sliding-log", sched.SlidingLog}, {"sliding-counter", sched.SlidingCounter},
	}
	perNames = names[sched.Per]{{"class", sched.PerClass}, {"local", sched.PerLocal}, {"remote", sched.PerRemote}, {"flow", sched.PerFlow}}
)

// policeSettings is a police table as written.
type policeSettings struct {
	position
	algorithm sched.Algorithm
	rate      directed[rateOrShare]
	burst     located[sizeOrTime]
	window    located[time.Duration]
	slots     located[int]
	per       sched.Per
}

var policeSection = section[policeSettings]{example: `police = { algorithm = "token-bucket", rate = "100pps" }`, fields: []field[policeSettings]{
	{
		Key{"algorithm", "", "NAME", "token-bucket (the default), leaky-meter, fixed-window, sliding-log or sliding-counter."},
		func(p *policeSettings, v *value) error { return readOne(&p.algorithm, v, algorithmNames.parse) },
	},
	{
		Key{"rate", "", "RATE", "What passes in the long run. Required."},
		func(p *policeSettings, v *value) error { return p.rate.read(v, parseRate) },
	},
	{
		Key{"burst", "", "SIZE", "What token-bucket and leaky-meter pass at once. The default is 100ms, and two full packets at least."},
		func(p *policeSettings, v *value) error { return p.burst.read(v, parseSize) },
	},
	{
		Key{"window", "", "TIME", "The other algorithms admit rate × window in each window. The default is 1s."},
		func(p *policeSettings, v *value) error { return p.window.read(v, parseTime) },
	},
	{
		Key{"slots", "", "NUMBER", "How many parts sliding-counter divides its window into. The default is 10."},
		func(p *policeSettings, v *value) error { return p.slots.read(v, parseSlots) },
	},
	{
		Key{"per", "", "KIND", "What has a limit of its own: class (the default), local, remote or flow."},
		func(p *policeSettings, v *value) error { return readOne(&p.per, v, perNames.parse) },
	},
}}

func parseSlots(text string) (int, error) {
	slots, ok := parseWhole(text, sched.MaxSlots)
	if !ok || slots == 0 {
		return 0, fmt.Errorf("is not a number of slots; use a whole number from 1 to %d", sched.MaxSlots)
	}
	return int(slots), nil
}

func usesBurst(algorithm sched.Algorithm) bool {
	return algorithm == sched.TokenBucket || algorithm == sched.LeakyMeter
}

func (c *classSettings) readPolice(v *value) error {
	p := &policeSettings{position: v.position}
	if err := policeSection.read(p, v.qualified()); err != nil {
		return err
	}
	name := algorithmNames.spell(p.algorithm)
	switch {
	case p.rate.written == nil:
		return v.errorf("police has no rate; write it like %s", policeSection.example)
	case p.window.given && usesBurst(p.algorithm):
		return p.window.errorf(`%s has no window; give burst instead, or algorithm = "fixed-window", "sliding-log" or "sliding-counter"`, name)
	case p.burst.given && !usesBurst(p.algorithm):
		return p.burst.errorf(`%s has no burst, as it admits rate × window; give window instead, or algorithm = "token-bucket"`, name)
	case p.slots.given && p.algorithm != sched.SlidingCounter:
		return p.slots.errorf(`%s has no slots; remove them, or give algorithm = "sliding-counter"`, name)
	}
	c.police = p
	return nil
}

func (p *policeSettings) resolve(d direction, link sched.Config) (*sched.Police, error) {
	rate, err := limiterRate(&p.rate, d, link)
	if err != nil {
		return nil, err
	}
	police := &sched.Police{Algorithm: p.algorithm, Rate: rate, Per: p.per}
	switch {
	case !usesBurst(p.algorithm):
		err = p.resolveWindow(police)
	case p.burst.given:
		police.Burst, err = resolveBurst(p.burst, rate)
	default:
		police.Burst = boundedSize(rate, defaultPoliceBurstTime, minDefaultBucket, maxBucket)
	}
	return police, err
}

func (p *policeSettings) resolveWindow(police *sched.Police) error {
	least := packetTime(police.Rate)
	police.Window = cmp.Or(p.window.value, (least + defaultWindow - 1).Truncate(defaultWindow))
	if p.algorithm == sched.SlidingCounter {
		police.Slots = cmp.Or(p.slots.value, defaultSlots)
	}
	at, admits := cmp.Or(p.window.position, p.position), police.Rate.Over(police.Window)
	switch shortest := time.Duration(police.Slots) * minSlotTime; {
	case police.Window < least:
		return at.errorf("a window of %s at %s admits less than one full packet; raise the rate, or give window = %q or more",
			FormatTime(police.Window), FormatRate(police.Rate), formatRoundedUp(least))
	case police.Window < shortest:
		return at.errorf("this window is too short for %d slots; give fewer, or window = %q or more", police.Slots, FormatTime(shortest))
	case p.algorithm == sched.SlidingLog && logEntries(admits) > sched.MaxLogEntries:
		return at.errorf(`sliding-log is exact for %d packets at most, and this window admits %d; shorten it, or give algorithm = "sliding-counter"`,
			sched.MaxLogEntries, logEntries(admits))
	}
	return nil
}

// logEntries is how many full packets a window admits.
func logEntries(admits shaper.Size) int64 { return admits.Packets + int64(admits.Bytes/fullPacket) }

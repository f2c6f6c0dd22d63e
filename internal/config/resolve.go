package config

import (
	"slices"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

func (s *settings) resolve() (*Config, error) {
	if err := s.checkWayIn(); err != nil {
		return nil, err
	}
	if !s.rates[upload].given && !s.rates[download].given {
		return nil, s.errorf(`the link's rate is missing; give --upload 20mbit, --download 100mbit or both, or upload = "20mbit" at the top of the file`)
	}
	cfg := s.resolveWayIn()
	cfg.Economy, cfg.Metrics = s.economy, s.metrics
	var err error
	if cfg.Reflectors, err = s.resolveReflectors(); err != nil {
		return nil, err
	}
	if cfg.Upload, err = s.resolveDirection(upload); err != nil {
		return nil, err
	}
	if cfg.Download, err = s.resolveDirection(download); err != nil {
		return nil, err
	}
	return cfg, nil
}

// directedClass is a class as written, with the values for one direction.
type directedClass struct {
	classSettings
	rate   located[rateOrShare]
	bucket located[sizeOrTime]
	// sharesRate is set when the same absolute rate serves another shaped direction.
	sharesRate bool
	builtin    bool
	// sharesRest is set when the rate is a part of what the other classes leave.
	sharesRest bool
}

// resolveDirection returns nil for a direction that is not shaped.
func (s *settings) resolveDirection(d direction) (link *Link, err error) {
	if !s.rates[d].given {
		return link, err
	}
	classes, err := s.directedClasses(d)
	if err != nil {
		return nil, err
	}
	return s.resolveLink(d, sched.Config{Rate: s.rates[d].value, Overhead: s.resolveOverhead(), Download: d == download}, classes)
}

func (s *settings) directedClasses(d direction) (classes []directedClass, err error) {
	for _, written := range serving(s.classes, d) {
		class := directedClass{classSettings: written}
		if class.rate, err = written.rate.in(d); err != nil {
			return nil, err
		}
		if class.bucket, err = written.bucket.in(d); err != nil {
			return nil, err
		}
		class.sharesRate = s.rates[d.opposite()].given && written.directions == bothDirections &&
			written.rate.isPlain() && class.rate.value.percent == nil
		classes = append(classes, class)
	}
	return classes, nil
}

// lowerRate is the fix for reservations that are too large for a direction.
func lowerRate(classes []directedClass) string {
	if slices.ContainsFunc(classes, func(c directedClass) bool { return c.sharesRate }) {
		return "give a class a rate for each direction, as in rate = { upload = ..., download = ... }"
	}
	return "lower a class's rate"
}

func (s *settings) resolveLink(d direction, schedule sched.Config, classes []directedClass) (*Link, error) {
	if err := checkReservations(d, schedule.Rate, classes); err != nil {
		return nil, err
	}
	classes, note, err := s.withBuiltins(d, schedule, classes)
	if err != nil {
		return nil, err
	}

	link := &Link{Note: note}
	for _, written := range classes {
		link.Rules, link.Builtin = append(link.Rules, written.rules), append(link.Builtin, written.builtin)
	}
	if fastest := s.moving.max[d]; fastest.given {
		if link.Moving, err = newMoving(d, schedule, fastest.value, classes); err != nil {
			return nil, err
		}
		link.Schedule = link.Moving.At(0)
	} else if link.Schedule, err = withClasses(d, schedule, classes); err != nil {
		return nil, err
	}
	return link, nil
}

// withClasses returns a link that has no classes yet with these worked out for its rate.
func withClasses(d direction, link sched.Config, classes []directedClass) (sched.Config, error) {
	resolved := make([]sched.Class, len(classes))
	var allBuckets float64
	for i, written := range classes {
		class, err := written.resolve(d, link)
		if err != nil {
			return link, err
		}
		if allBuckets += fullBytes(class.Bucket); allBuckets > float64(maxAllBuckets) {
			return link, written.errorf("class %q brings the buckets to %sB in all, and the limit is %sB; make some smaller",
				class.Name, withPrefix(allBuckets), withPrefix(float64(maxAllBuckets)))
		}
		resolved[i] = class
	}
	link.Classes = resolved
	return link, nil
}

// checkReservations blames the first class that does not fit the link, with
// rates in packets at their cheapest.
func checkReservations(d direction, link shaper.Rate, classes []directedClass) error {
	left := millibits(link, 0)
	for _, class := range classes {
		rate := class.rate.value.on(link)
		needed := millibits(rate, smallestPacket)
		if err := checkShare(class.rate, rate, link); err != nil {
			return err
		}
		if needed > left {
			cost := formatBits(needed / 1000)
			if rate.InPackets() {
				cost += " even in the smallest packets"
			}
			return class.rate.errorf("the rates add up to more than the link's %s of %s: class %q needs %s, and %s is left; %s, or raise the link's",
				d, FormatRate(link), class.name.value, cost, formatBits(left/1000), lowerRate(classes))
		}
		left -= needed
	}
	return nil
}

func checkShare(written located[rateOrShare], rate, link shaper.Rate) error {
	if !rate.InPackets() && rate.PerSecond() < minBitsPerSecond {
		return written.errorf("this share of %s is less than %s; give a larger one", FormatRate(link), formatBits(minBitsPerSecond))
	}
	return nil
}

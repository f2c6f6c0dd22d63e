package config

import (
	_ "embed"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/weir-shaper/weir/sched"
)

// Builtin is the built-in classes, as a file that lacks only the link's rate.
//
//go:embed builtin.toml
var Builtin string

const (
	defaultClassName = "default"
	// minBuiltinPercent is the least of the link that the built-in classes share.
	minBuiltinPercent = 2
)

func (c *classSettings) isCalled(name string) bool { return strings.EqualFold(c.name.value, name) }

// builtinClasses returns the built-in classes, with "default" last.
func builtinClasses(d direction) ([]directedClass, error) {
	root, err := parseTOML("builtin.toml", []byte(Builtin))
	if err != nil {
		return nil, err
	}
	var builtin settings
	if err := topSection.read(&builtin, root); err != nil {
		return nil, err
	}
	classes, err := builtin.directedClasses(d)
	for i := range classes {
		classes[i].builtin = true
	}
	return classes, err
}

// withBuiltins completes the user's classes of one direction. The note says
// what it did that the file does not show.
func (s *settings) withBuiltins(d direction, link sched.Config, own []directedClass) (all []directedClass, note string, err error) {
	ownRest := len(own) > 0 && own[len(own)-1].takesAll()
	if ownRest && !own[len(own)-1].isCalled(defaultClassName) {
		return own, "", nil
	}
	added, err := builtinClasses(d)
	if err != nil {
		return nil, "", err
	}
	defaultShare := added[len(added)-1].rate.value
	added = slices.DeleteFunc(added, func(b directedClass) bool {
		return !s.builtin && !b.takesAll() || slices.ContainsFunc(own, func(c directedClass) bool { return c.isCalled(b.name.value) })
	})
	if len(added) == 0 && ownRest {
		return own, "", nil
	}
	if ownRest {
		all, note = beforeOwnDefault(link, own, added, defaultShare)
	} else {
		if err := checkRoomForRest(d, link, own); err != nil {
			return nil, "", err
		}
		shareOut(link, max(unreserved(link, own), leastForBuiltins(link)), added)
		all = slices.Concat(own, added)
	}
	if len(all) > sched.MaxClasses {
		return nil, "", own[len(own)-1].errorf("with the built-in ones this makes %d classes, and there may be %d; merge or remove some, or set builtin = false", len(all), sched.MaxClasses)
	}
	return all, note, nil
}

// beforeOwnDefault puts built-in classes before a default class of the user's.
// One that leaves them no room gives up some of its rate if it can borrow that
// back. A plain leaky bucket cannot, and stays as it was written.
func beforeOwnDefault(link sched.Config, own, added []directedClass, defaultShare rateOrShare) (all []directedClass, note string) {
	others, rest := own[:len(own)-1], own[len(own)-1]
	if left := unreserved(link, own); left >= leastForBuiltins(link) {
		shareOut(link, left, added)
		return slices.Concat(others, added, []directedClass{rest}), ""
	}
	left := unreserved(link, others)
	if left < leastForBuiltins(link) || rest.ceil.written == nil || rest.rate.value.rate.InPackets() {
		return own, fmt.Sprintf("no built-in classes, as these leave less than %d%% of the link", minBuiltinPercent)
	}
	rest.rate.value = defaultShare
	added = append(added, rest)
	shareOut(link, left, added)
	return slices.Concat(others, added), fmt.Sprintf("class %s shares its rate with the built-in classes, and borrows it back", rest.name.value)
}

// shareOut scales the shares of classes so that they add up to the given millibits a second.
func shareOut(link sched.Config, rate float64, classes []directedClass) {
	sum := new(big.Rat)
	for _, class := range classes {
		sum.Add(sum, class.rate.value.percent)
	}
	scale := big.NewRat(int64(rate)*100, int64(millibits(link.Rate, 0)))
	scale.Quo(scale, sum)
	for i := range classes {
		share := &classes[i].rate.value
		share.percent, classes[i].sharesRest = new(big.Rat).Mul(share.percent, scale), true
	}
}

// shareOutAgain fits the classes that were shared out to another rate of the
// link, of which absolute rates leave another part. They stand side by side.
func shareOutAgain(link sched.Config, classes []directedClass) {
	sharesRest := func(c directedClass) bool { return c.sharesRest }
	if first := slices.IndexFunc(classes, sharesRest); first >= 0 {
		others := slices.DeleteFunc(slices.Clone(classes), sharesRest)
		shareOut(link, max(unreserved(link, others), leastForBuiltins(link)), classes[first:first+len(classes)-len(others)])
	}
}

// unreserved returns the millibits a second that classes leave on the wire when
// they send full packets.
func unreserved(link sched.Config, classes []directedClass) float64 {
	left := millibits(link.Rate, 0)
	for _, class := range classes {
		reserved := class.reservation(link.Rate)
		left -= wireCost(reserved, link.Overhead, largestPacket(reserved))
	}
	return left
}

// leastForBuiltins is in millibits a second.
func leastForBuiltins(link sched.Config) float64 {
	return millibits(link.Rate, 0) * minBuiltinPercent / 100
}

// checkRoomForRest judges rates as written. Their cost on the wire is a guess,
// and so never causes a refusal.
func checkRoomForRest(d direction, link sched.Config, classes []directedClass) error {
	left, least := millibits(link.Rate, 0), leastForBuiltins(link)
	for _, class := range classes {
		if class.isCalled(defaultClassName) {
			return class.name.errorf("%q is the name of the class for all other traffic; rename this one, or end the file with a class that has no match", defaultClassName)
		}
		if left -= millibits(class.rate.value.on(link.Rate), 0); left < least {
			return class.rate.errorf("class %q leaves %s for all other %s traffic, which needs %d%% of the link (%s); %s, or end the file with a class that has no match",
				class.name.value, formatBits(left/1000), d, minBuiltinPercent, formatBits(least/1000), lowerRate(classes))
		}
	}
	return nil
}

package main

import (
	"fmt"
	"math"
)

// target judges one of weir's medians, given those of all contenders, and words what it had to reach.
// It has no words if a peer that it needs did not run.
type target func(figure float64, medians map[string]float64) (words string, reached bool)

func under(limit float64) target {
	return func(figure float64, _ map[string]float64) (string, bool) {
		return "< " + number(limit), figure < limit
	}
}

func atMost(limit float64) target {
	return func(figure float64, _ map[string]float64) (string, bool) {
		return "≤ " + number(limit), figure <= limit
	}
}

func atLeast(limit float64) target {
	return func(figure float64, _ map[string]float64) (string, bool) {
		return "≥ " + number(limit), figure >= limit
	}
}

func both(first, second target) target {
	return func(figure float64, medians map[string]float64) (string, bool) {
		firstWords, firstReached := first(figure, medians)
		secondWords, secondReached := second(figure, medians)
		switch {
		case firstWords == "":
			return secondWords, secondReached
		case secondWords == "":
			return firstWords, firstReached
		}
		return firstWords + " and " + secondWords, firstReached && secondReached
	}
}

// derived is a target whose limit comes from the peers' figures, in the way that how says.
func derived(compare func(float64) target, how string, limit func(medians map[string]float64) float64) target {
	return func(figure float64, medians map[string]float64) (string, bool) {
		if math.IsNaN(limit(medians)) {
			return "", false
		}
		words, reached := compare(limit(medians))(figure, medians)
		return fmt.Sprintf("%s (%s)", words, how), reached
	}
}

// againstKernel allows a multiple of the lower of TBF's and HTB's figures.
func againstKernel(factor float64) target {
	return derived(atMost, fmt.Sprintf("%g × best kernel", factor), func(medians map[string]float64) float64 {
		return factor * min(tbf.in(medians), htb.in(medians))
	})
}

// addsUnder allows so much more than a peer's figure.
func addsUnder(margin float64, peer contender) target {
	return derived(under, fmt.Sprintf("%s + %g", peer.name, margin), func(medians map[string]float64) float64 {
		return peer.in(medians) + margin
	})
}

// times asks for a multiple of a peer's figure, or more.
func times(factor float64, peer contender) target { return multiple(atLeast, factor, peer) }

func multiple(compare func(float64) target, factor float64, peer contender) target {
	return derived(compare, fmt.Sprintf("%.3g × %s", factor, peer.name), func(medians map[string]float64) float64 {
		return factor * peer.in(medians)
	})
}

// in returns the contender's median, or NaN if it did not run.
func (c contender) in(medians map[string]float64) float64 {
	if median, ran := medians[c.name]; ran {
		return median
	}
	return math.NaN()
}

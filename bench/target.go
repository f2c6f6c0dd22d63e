package main

import "fmt"

// target judges one of weir's medians, given those of all contenders, and words what it had to reach.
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
		return firstWords + " and " + secondWords, firstReached && secondReached
	}
}

// derived is a target whose limit comes from the peers' figures, in the way that how says.
func derived(compare func(float64) target, how string, limit func(medians map[string]float64) float64) target {
	return func(figure float64, medians map[string]float64) (string, bool) {
		words, reached := compare(limit(medians))(figure, medians)
		return fmt.Sprintf("%s (%s)", words, how), reached
	}
}

// againstKernel allows a multiple of the lower of TBF's and HTB's figures.
func againstKernel(factor float64) target {
	return derived(atMost, fmt.Sprintf("%g × best kernel", factor), func(medians map[string]float64) float64 {
		return factor * min(medians[tbf.name], medians[htb.name])
	})
}

// addsUnder allows so much more than a peer's figure.
func addsUnder(margin float64, peer contender) target {
	return derived(under, fmt.Sprintf("%s + %g", peer.name, margin), func(medians map[string]float64) float64 {
		return medians[peer.name] + margin
	})
}

// times asks for a multiple of a peer's figure, or more.
func times(factor float64, peer contender) target {
	return derived(atLeast, fmt.Sprintf("%g × %s", factor, peer.name), func(medians map[string]float64) float64 {
		return factor * medians[peer.name]
	})
}

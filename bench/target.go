package main

import "fmt"

// target judges weir's median, given those of all contenders, and words what it had to reach.
type target func(medians map[string]float64) (words string, met bool)

func under(limit float64) target {
	return func(medians map[string]float64) (string, bool) {
		return "< " + number(limit), medians[weir.name] < limit
	}
}

func atMost(limit float64) target {
	return func(medians map[string]float64) (string, bool) {
		return "≤ " + number(limit), medians[weir.name] <= limit
	}
}

// againstKernel allows a multiple of the lower of TBF's and HTB's figures.
func againstKernel(factor float64) target {
	return func(medians map[string]float64) (string, bool) {
		words, met := atMost(factor * min(medians[tbf.name], medians[htb.name]))(medians)
		return fmt.Sprintf("%s (%g × best kernel)", words, factor), met
	}
}

// addsUnder allows so much more than the figure without a shaper.
func addsUnder(margin float64) target {
	return func(medians map[string]float64) (string, bool) {
		words, met := under(medians[noShaper.name] + margin)(medians)
		return fmt.Sprintf("%s (%s + %g)", words, noShaper.name, margin), met
	}
}

// timesPlainLoop asks for a multiple of the plain loop's figure, or more.
func timesPlainLoop(factor float64) target {
	return func(medians map[string]float64) (string, bool) {
		least := factor * medians[plainLoop.name]
		return fmt.Sprintf("≥ %s (%g × %s)", number(least), factor, plainLoop.name), medians[weir.name] >= least
	}
}

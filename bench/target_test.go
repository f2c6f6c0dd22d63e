package main

import "testing"

func TestTargetsJudgeWeirsMedianAgainstItsPeers(t *testing.T) {
	runs := map[string][]float64{
		weir.name: {900, 12, 1}, tbf.name: {30}, htb.name: {20, 28}, plainLoop.name: {2}, noShaper.name: {5},
	}
	for _, c := range []struct {
		target  target
		verdict string
	}{
		{atMost(12), "met"}, {under(12), "missed"},
		{againstKernel(0.5), "met"}, {againstKernel(0.45), "missed"},
		{timesPlainLoop(6), "met"}, {timesPlainLoop(7), "missed"},
		{addsUnder(8), "met"}, {addsUnder(7), "missed"},
	} {
		if got := newRow("", metric{target: c.target}, runs); got.Verdict != c.verdict {
			t.Errorf("a median of 12 against %s: %s, want %s", got.Target, got.Verdict, c.verdict)
		}
	}
}

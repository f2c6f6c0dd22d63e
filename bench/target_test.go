package main

import "testing"

var someRuns = map[string][]float64{
	weir.name: {900, 12, 1}, weirRoutes.name: {15}, tbf.name: {30}, htb.name: {20, 28}, plainLoop.name: {2}, noShaper.name: {5},
}

func TestTargetsJudgeWeirsMedianAgainstItsPeers(t *testing.T) {
	for _, c := range []struct {
		target  target
		verdict string
	}{
		{atMost(12), met}, {under(12), missed},
		{againstKernel(0.5), met}, {againstKernel(0.45), missed},
		{times(6, plainLoop), met}, {times(0.85, weirRoutes), missed},
		{addsUnder(8, noShaper), met}, {addsUnder(7, noShaper), missed},
		{both(atLeast(12), atMost(13)), met}, {both(atLeast(13), atMost(14)), missed}, {both(atLeast(1), atMost(2)), missed},
	} {
		got := newRow(trial{contenders: everyone, against: kernelShapers}, metric{target: c.target}, someRuns)
		if verdict := got.Contenders[weir.name].Verdict; verdict != c.verdict {
			t.Errorf("a median of 12 against %s: %s, want %s", got.Target, verdict, c.verdict)
		}
	}
}

func TestEachWayInHasItsOwnVerdictAndPeersHaveNone(t *testing.T) {
	got := newRow(trial{contenders: everyone, against: kernelShapers}, metric{target: under(13)}, someRuns)
	for name, want := range map[string]string{weir.name: met, weirRoutes.name: missed, tbf.name: ""} {
		if verdict := got.Contenders[name].Verdict; verdict != want {
			t.Errorf("%s: %q, want %q", name, verdict, want)
		}
	}
}

func TestTargetWithoutItsPeerGivesNoVerdict(t *testing.T) {
	got := newRow(trial{contenders: weirs}, metric{target: times(2, htb)}, map[string][]float64{weir.name: {1}})
	if verdict := got.Contenders[weir.name].Verdict; verdict != "" {
		t.Errorf("%s against %q", verdict, got.Target)
	}
}

func TestRatioIsToTheLowerPeerOfEachRun(t *testing.T) {
	runs := map[string][]float64{weir.name: {1, 2, 3}, tbf.name: {2, 20, 4}, htb.name: {10, 8, 1}}
	ratio := newRow(trial{contenders: everyone, against: kernelShapers}, metric{}, runs).Contenders[weir.name].Ratio
	if got, want := ratio.String(), "0.500 (0.250–3.00)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

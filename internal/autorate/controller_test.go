package autorate

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const settle = 10 * time.Second

func inEachDirection(t *testing.T, test func(t *testing.T, direction int)) {
	t.Helper()
	for direction, name := range []string{Upload: "upload", Download: "download"} {
		t.Run(name, func(t *testing.T) { test(t, direction) })
	}
}

func wantFullAndCalm(t *testing.T, r record) {
	t.Helper()
	if r.use < 0.85 || r.delayAt(95) >= 15*ms {
		t.Errorf("use is %.2f and the 95th percentile of delay %v; want 0.85 at least, and under 15ms", r.use, r.delayAt(95))
	}
}

// followsSteps takes a direction from 25 to 5 Mbit/s and back.
func followsSteps(t *testing.T, w *world, direction int) {
	t.Helper()
	wantFullAndCalm(t, w.run(settle)[direction])
	w.paths[direction].capacity = 5 * mbit
	w.run(2 * time.Second)
	if worst := w.run(settle)[direction].delayAt(100); worst >= 30*ms {
		t.Errorf("from 2 s after the fall, the delay reaches %v", worst)
	}
	w.paths[direction].capacity = 25 * mbit
	w.run(9 * time.Second)
	if use := w.run(time.Second)[direction].use; use < 0.8 {
		t.Errorf("10 s after the rise, use is %.2f", use)
	}
}

func TestASteadyLinkIsFullAndCalm(t *testing.T) {
	inEachDirection(t, func(t *testing.T, direction int) {
		for _, capacity := range []float64{3 * mbit, 5 * mbit, 25 * mbit, 29 * mbit} {
			w := newWorld(make([]host, 1), direction)
			w.paths[direction].capacity = capacity
			w.run(settle)
			wantFullAndCalm(t, w.run(10 * time.Minute)[direction])
		}
	})
}

func TestOneReflectorIsEnoughToFollowSteps(t *testing.T) {
	inEachDirection(t, func(t *testing.T, direction int) {
		for _, stamps := range []bool{false, true} {
			for phase := range 8 {
				w := newWorld([]host{{stamps: stamps}}, direction)
				w.run(settle + time.Duration(phase)*270*ms)
				followsSteps(t, w, direction)
			}
		}
	})
}

func TestARateStaysInItsRange(t *testing.T) {
	w := newWorld(make([]host, 1), Upload)
	for capacity, want := range map[float64]float64{100 * mbit: 30 * mbit, 1 * mbit: 2 * mbit} {
		w.paths[Upload].capacity = capacity
		rates := w.run(2 * settle)[Upload].rates
		if !slices.Contains(rates, want) || slices.Min(rates) < 2*mbit || slices.Max(rates) > 30*mbit {
			t.Errorf("on a link of %g the rate went from %g to %g", capacity, slices.Min(rates), slices.Max(rates))
		}
	}
}

func TestARateRisesOnlyWhileItIsUsed(t *testing.T) {
	w := newWorld(make([]host, 1))
	w.paths[Upload].demand = 6 * mbit
	w.run(time.Minute)
	if up, down := w.Rate(Upload), w.Rate(Download); up < 6*mbit || up > 9*mbit || down != 2*mbit {
		t.Errorf("with 6 Mbit/s of upload and no download, the rates are %g and %g", up, down)
	}
}

func TestAmongThreeALyingOrDeadReflectorChangesNothing(t *testing.T) {
	inEachDirection(t, func(t *testing.T, direction int) {
		for name, fault := range map[string]func(*world) host{
			"dead":        func(*world) host { return host{dead: true} },
			"erratic":     func(*world) host { return host{extra: evenJitter(400 * ms)} },
			"ever slower": func(*world) host { return host{extra: func(now time.Duration) time.Duration { return now / 100 }} },
			"always calm": func(w *world) host {
				return host{extra: func(time.Duration) time.Duration { return -w.paths[direction].delay() }}
			},
		} {
			t.Run(name, func(t *testing.T) {
				w := newWorld(make([]host, 3), direction)
				w.run(settle)
				w.hosts[1] = fault(w)
				followsSteps(t, w, direction)
			})
		}
	})
}

func TestWithoutAReflectorTheRateHolds(t *testing.T) {
	w := newWorld(make([]host, 1), Upload)
	w.run(settle)
	w.hosts[0].dead = true
	w.run(100 * ms) // for the last replies
	rates := w.run(3 * time.Second)[Upload].rates
	if !w.Finding(w.now, 0).Silent {
		t.Error("after 3 s the reflector is not found silent")
	}
	rates = append(rates, w.run(time.Minute)[Upload].rates...)
	if slices.Min(rates) != slices.Max(rates) || rates[0] < 20*mbit {
		t.Errorf("the rate went from %g to %g", slices.Min(rates), slices.Max(rates))
	}
	w.hosts[0].dead = false
	w.run(5 * time.Second)
	if w.Finding(w.now, 0).Silent {
		t.Error("the reflector answers again, and is still found silent")
	}
	followsSteps(t, w, Upload)
}

func TestALongerRouteIsLearned(t *testing.T) {
	for _, lift := range []time.Duration{3 * ms, 5 * ms, 7 * ms, 10 * ms, 13 * ms, 40 * ms, 200 * ms} {
		for _, busy := range []bool{true, false} {
			t.Run(fmt.Sprint(lift, " under load: ", busy), func(t *testing.T) {
				w := newWorld(make([]host, 1), Upload)
				w.run(settle)
				if !busy {
					w.paths[Upload].demand = 0
					w.run(time.Second)
				}
				w.hosts[0].extra = func(time.Duration) time.Duration { return lift }
				w.run(20 * time.Second)
				if idle := w.Finding(w.now, 0).Idle; lift > 5*ms && idle != 30*ms+lift {
					t.Errorf("the idle delay is %v", idle)
				}
				w.paths[Upload].demand = 100 * mbit
				if use := w.run(settle)[Upload].use; use < 0.85 {
					t.Errorf("use is %.2f", use)
				}
			})
		}
	}
}

func TestJitterIsNoQueue(t *testing.T) {
	w := newWorld([]host{{extra: evenJitter(20 * ms)}}, Upload)
	w.run(settle)
	if r := w.run(time.Minute)[Upload]; r.use < 0.85 || r.delayAt(95) > 50*ms {
		t.Errorf("with 20 ms of jitter, use is %.2f and the 95th percentile of delay %v", r.use, r.delayAt(95))
	}
}

func TestTimestampsSpareTheOtherDirection(t *testing.T) {
	inEachDirection(t, func(t *testing.T, direction int) {
		w := newWorld([]host{{stamps: true}}, Upload, Download)
		w.run(settle)
		w.paths[direction].capacity = 5 * mbit
		wantFullAndCalm(t, w.run(settle)[Download-direction])
	})
}

func TestWithoutTimestampsTheLoadTellsTheDirection(t *testing.T) {
	w := newWorld(make([]host, 1), Download)
	w.SetRange(Upload, Range{2 * mbit, 30 * mbit}, 20*mbit)
	w.paths[Upload].demand = 3 * mbit
	w.run(settle)
	followsSteps(t, w, Download)
	if rate := w.Rate(Upload); rate != 20*mbit {
		t.Errorf("the download's queues moved the upload to %g", rate)
	}
}

func TestAnIdleLinkIsProbedEveryFiveSeconds(t *testing.T) {
	for _, dead := range []bool{false, true} {
		w := newWorld([]host{{dead: dead}})
		w.run(settle)
		w.probes = 0
		if w.run(10 * time.Minute); w.probes != 120 {
			t.Errorf("%d probes in ten minutes", w.probes)
		}
	}
}

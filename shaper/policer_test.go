package shaper_test

import (
	"math"
	"math/big"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

var onePacket = shaper.Load{Packets: 1, Bytes: 1000}

// everyPolicer returns policers that each admit a second of the rate at once.
func everyPolicer(r shaper.Rate) map[string]shaper.Policer {
	burst := shaper.Size{Bytes: shaper.Bytes(r.PerSecond() / 8)}
	if r.InPackets() {
		burst = shaper.Size{Packets: int64(r.PerSecond())}
	}
	return map[string]shaper.Policer{
		"TokenBucket":    shaper.NewTokenBucket(r, burst),
		"LeakyMeter":     shaper.NewLeakyMeter(r, burst),
		"FixedWindow":    shaper.NewFixedWindow(r, time.Second),
		"SlidingLog":     shaper.NewSlidingLog(r, time.Second),
		"SlidingCounter": shaper.NewSlidingCounter(r, time.Second, 10),
	}
}

// allowed offers count packets, a gap apart, and returns how many pass.
func allowed(p shaper.Policer, start, gap time.Duration, count int) (passed int) {
	for i := range count {
		if p.Allow(start+time.Duration(i)*gap, onePacket) {
			passed++
		}
	}
	return passed
}

// policerTrial is a random limit, and what has passed it.
type policerTrial struct {
	rate      shaper.Rate
	perSecond *big.Rat // bytes or packets
	window    time.Duration
	slots     int
	burst     shaper.Size
	history   []passage
}

type passage struct {
	at     time.Duration
	amount int64
}

func drawPolicerTrial(t *rapid.T) *policerTrial {
	thousandths := rapid.Int64Range(1000, 9999).Draw(t, "digits") * int64(math.Pow10(rapid.IntRange(0, 11).Draw(t, "exponent")))
	trial := &policerTrial{
		rate: shaper.BitsPerSecond(float64(thousandths) / 1000), perSecond: big.NewRat(thousandths, 8000),
		window: time.Duration(rapid.Int64Range(1, 1e4).Draw(t, "window") * rapid.SampledFrom([]int64{1, 1e3, 1e6}).Draw(t, "unit")),
		slots:  rapid.IntRange(1, 20).Draw(t, "slots"),
	}
	if rapid.Bool().Draw(t, "in packets") {
		trial.rate, trial.perSecond = shaper.PacketsPerSecond(float64(thousandths)/1000), big.NewRat(thousandths, 1000)
	}
	trial.burst = trial.rate.Over(trial.window)
	return trial
}

func (p *policerTrial) over(d time.Duration) *big.Rat {
	return new(big.Rat).Mul(p.perSecond, big.NewRat(int64(d), 1e9))
}

// fitsBucket holds a load to burst + rate × time, over every interval that ends with it.
func (p *policerTrial) fitsBucket(now time.Duration, amount int64) bool {
	excess := amount - p.burst.Packets - int64(p.burst.Bytes)
	fits := excess <= 0
	for i := len(p.history) - 1; i >= 0 && fits; i-- {
		excess += p.history[i].amount
		fits = big.NewRat(excess, 1).Cmp(p.over(now-p.history[i].at)) <= 0
	}
	return fits
}

// fitsSince holds a load, with all that has passed from start on, to rate × window.
func (p *policerTrial) fitsSince(start time.Duration, amount int64) bool {
	for _, passed := range p.history {
		if passed.at >= start {
			amount += passed.amount
		}
	}
	return big.NewRat(amount, 1).Cmp(p.over(p.window)) <= 0
}

// compare runs a policer beside a model, and beside a twin that is replaced by a
// new one whenever it claims to be fresh.
func (p *policerTrial) compare(t *rapid.T, build func() shaper.Policer, model func(now time.Duration, amount int64) bool) {
	policer, twin, now := build(), build(), time.Duration(0)
	limit := p.burst.Packets + int64(p.burst.Bytes)
	for range 100 {
		switch rapid.IntRange(0, 19).Draw(t, "step") {
		case 17:
			now += 365 * 24 * time.Hour
		case 18:
			now = max(now, policer.FreshAt()-time.Duration(rapid.IntRange(0, 1).Draw(t, "early")))
		case 19:
			now += p.window
		default:
			now += time.Duration(rapid.Int64Range(0, int64(p.window)/4+1).Draw(t, "gap"))
		}
		amount := max(1, limit/rapid.Int64Range(1, 8).Draw(t, "part")+rapid.Int64Range(0, 1).Draw(t, "more"))
		load := shaper.Load{Packets: 1, Bytes: shaper.Bytes(amount)}
		if p.rate.InPackets() {
			load = shaper.Load{Packets: amount, Bytes: 1}
		}
		if twin.FreshAt() <= now {
			twin = build()
		}
		want := model(now, amount)
		if got, renewed := policer.Allow(now, load), twin.Allow(now, load); got != want || renewed != want {
			t.Fatalf("%+v at %v: allowed %v, and by the twin %v; want %v", load, now, got, renewed, want)
		}
		if want {
			p.history = append(p.history, passage{now, amount})
		}
		if freshAt := policer.FreshAt(); freshAt > now+2*p.window+time.Duration(p.slots) {
			t.Fatalf("at %v: not fresh until %v", now, freshAt)
		}
	}
}

func TestOnlyAFixedWindowPassesTwiceItsLimitAcrossAnEdge(t *testing.T) {
	for name, policer := range everyPolicer(shaper.PacketsPerSecond(100)) {
		want := 100
		if name == "FixedWindow" {
			want = 200
		}
		if got := allowed(policer, time.Second-500, 1, 1000); got != want {
			t.Errorf("%s passed %d in a microsecond, want %d", name, got, want)
		}
	}
}

func TestSteadyOverloadPassesAtTheRate(t *testing.T) {
	// 110 s at 100 a second; the buckets also start with 100, and the last
	// token comes just too late.
	want := map[string]int{
		"TokenBucket": 11099, "LeakyMeter": 11099, "FixedWindow": 11000, "SlidingLog": 11000, "SlidingCounter": 11000 * 10 / 11,
	}
	for name, policer := range everyPolicer(shaper.PacketsPerSecond(100)) {
		if got := allowed(policer, 0, 4*time.Millisecond, 110*250); got != want[name] {
			t.Errorf("%s passed %d, want %d", name, got, want[name])
		}
	}
}

func TestPolicersAreExactAtAHundredGigabitsAfterACentury(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for name, policer := range everyPolicer(shaper.BitsPerSecond(100e9)) {
		for _, now := range []time.Duration{0, century} {
			if !policer.Allow(now, shaper.Load{Bytes: 100e9 / 8}) || policer.Allow(now, shaper.Load{Bytes: 1}) {
				t.Errorf("%s at %v does not admit exactly one second's bytes", name, now)
			}
		}
	}
}

// BenchmarkPolicer offers twice the rate, so half of the decisions are refusals.
func BenchmarkPolicer(b *testing.B) {
	const perSecond, gap = 10_000, 50 * time.Microsecond
	for name, policer := range everyPolicer(shaper.PacketsPerSecond(perSecond)) {
		b.Run(name, func(b *testing.B) {
			for now := policer.FreshAt(); b.Loop(); now += gap {
				policer.Allow(now, onePacket)
			}
		})
	}
	b.Run("x-time-rate", func(b *testing.B) {
		limiter := rate.NewLimiter(perSecond, perSecond)
		for now := time.Now(); b.Loop(); now = now.Add(gap) {
			limiter.AllowN(now, 1)
		}
	})
}

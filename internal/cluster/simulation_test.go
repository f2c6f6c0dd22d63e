package cluster

import (
	"math"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weir-shaper/weir/sched"
	"github.com/weir-shaper/weir/shaper"
)

const (
	tick = 10 * time.Millisecond
	// The script runs in a real server, and reads the virtual clock from the digits after the id's @.
	virtualClock = "local now = tonumber(string.match(ARGV[1], '@(.*)')); ARGV[1] = string.match(ARGV[1], '(.*)@')"
)

// simulated is a gateway whose traffic is a fluid that, like TCP, offers no more than passes.
// Its rates are parts of the limit.
type simulated struct {
	*claim
	use        sched.LimitUse
	need, sent float64
	// A cut-off gateway's requests are lost; a deaf one's answers are.
	cutOff, deaf bool
}

type simulation struct {
	t        *testing.T
	store    *store
	now      time.Duration
	gateways []*simulated
	sums     []float64 // for each tick
}

func newSimulation(t *testing.T, url string, count, expected int) *simulation {
	s := &simulation{t: t, store: storeAt(t, url, &net.Dialer{})}
	s.store.script = newScript(virtualClock)
	must(t, s.store.connect(t.Context()))
	s.empty()
	for range count {
		s.gateways = append(s.gateways, &simulated{claim: newClaim(0, testLimit, expected, sched.LimitUse{})})
	}
	return s
}

func (s *simulation) empty() { must(s.t, s.store.client.FlushAll(s.t.Context()).Err()) }

func (s *simulation) run(d time.Duration) {
	for end := s.now + d; s.now < end; s.now += tick {
		var sum float64
		for i, g := range s.gateways {
			if (tick*time.Duration(i*7)+s.now)%period == 0 && !g.cutOff {
				s.renew(i, g)
			}
			share := g.lease.At(s.now).PerSecond() / testLimit.Rate.PerSecond()
			g.sent = min(g.need, share)
			g.use.Sent += shaper.Bytes(g.sent * testLimit.Rate.PerSecond() * tick.Seconds() / 8)
			g.use.Received, g.use.Unused = g.use.Sent, g.use.Unused+time.Duration(float64(tick)*(1-g.sent/share))
			sum += g.sent
		}
		s.sums = append(s.sums, sum)
	}
}

func (s *simulation) renew(i int, g *simulated) {
	s.store.id = strconv.Itoa(i) + "@" + strconv.FormatInt(s.now.Milliseconds()+1e6, 10)
	grants, err := s.store.renew(s.t.Context(), []request{g.ask(s.now, g.use)})
	must(s.t, err)
	if !g.deaf {
		g.accept(s.now, grants[0])
	}
}

func (s *simulation) all(change func(*simulated)) {
	for _, g := range s.gateways {
		change(g)
	}
}

// unfairness returns the sum of the distances from the max-min fair rates, which it finds by bisection.
func (s *simulation) unfairness() (distance float64) {
	low, high := 0.0, 1.0
	for range 50 {
		level, sum := (low+high)/2, 0.0
		s.all(func(g *simulated) { sum += min(g.need, level) })
		if sum > 1 {
			high = level
		} else {
			low = level
		}
	}
	s.all(func(g *simulated) { distance += math.Abs(g.sent - min(g.need, low)) })
	return distance
}

func (s *simulation) wantPeak(most float64) {
	s.t.Helper()
	if peak := slices.Max(s.sums); peak > most {
		s.t.Errorf("the sum reached %.3f of the limit after %v, want %.3f at most", peak, tick*time.Duration(slices.Index(s.sums, peak)), most)
	}
}

func (s *simulation) wantFair() {
	s.t.Helper()
	if distance := s.unfairness(); distance > 0.05 {
		s.t.Errorf("after %v the rates are %.3f of the limit from the fair ones", s.now, distance)
	}
}

func (s *simulation) need(parts ...float64) {
	for i, part := range parts {
		s.gateways[i].need = part
	}
}

func TestSharesAreMaxMinFairASecondAfterAChange(t *testing.T) {
	s := newSimulation(t, startRedis(t), 3, 3)
	s.run(time.Second)
	for _, needs := range [][]float64{{2, 0, 0}, {2, 2, 0}, {2, 2, 0.2}, {0.1, 2, 0.2}, {2, 0.05, 0.2}, {0.1, 0.1, 0.1}, {2, 2, 2}} {
		s.need(needs...)
		s.run(time.Second)
		s.wantFair()
	}
	s.wantPeak(1 + trickle)
}

func TestSumStaysWithinTheLimitThroughAnOutageOfAnyLength(t *testing.T) {
	url := startRedis(t)
	for name, fault := range map[string]struct{ cutOff, deaf, empty bool }{
		"away": {cutOff: true}, "answers lost": {deaf: true}, "restarted empty": {cutOff: true, empty: true},
	} {
		for outage := time.Duration(0); outage < 1500*time.Millisecond; outage += 70 * time.Millisecond {
			t.Run(name+" "+outage.String(), func(t *testing.T) {
				s := newSimulation(t, url, 3, 3)
				s.need(2, 0, 0)
				s.run(1500 * time.Millisecond)
				s.need(2, 2, 2)
				s.all(func(g *simulated) { g.cutOff, g.deaf = fault.cutOff, fault.deaf })
				if s.run(outage); fault.empty {
					s.empty()
				}
				// After an outage that broke connections, the gateways come back one by one.
				for _, g := range slices.Backward(s.gateways) {
					if g.cutOff, g.deaf = false, false; fault.empty || fault.cutOff && outage > leaseTime {
						s.run(700 * time.Millisecond)
					}
				}
				s.run(1500 * time.Millisecond)
				s.wantFair()
				s.wantPeak(1 + trickle)
			})
		}
	}
}

func TestGatewayThatIsCutOffAddsItsFallbackShareAtMost(t *testing.T) {
	s := newSimulation(t, startRedis(t), 3, 3)
	s.need(2, 2, 2)
	s.run(recoveryTime)
	s.gateways[0].cutOff = true
	s.run(time.Second)
	if sum := s.sums[len(s.sums)-1]; math.Abs(sum-4.0/3) > 0.001 {
		t.Errorf("the sum is %.3f, want the whole limit and a third", sum)
	}
	s.wantPeak(4.0/3 + trickle)
}

func TestMoreGatewaysThanExpectedFallBackToLess(t *testing.T) {
	s := newSimulation(t, startRedis(t), 5, 3)
	s.need(2, 2, 2, 2, 2)
	s.run(2 * time.Second)
	s.all(func(g *simulated) { g.cutOff = true })
	s.run(2 * time.Second)
	s.wantFair()
	s.wantPeak(1 + 2*trickle)
}

var scriptCost = regexp.MustCompile(`cmdstat_evalsha:calls=(\d+),usec=(\d+)`)

// Run with -v, this reports the load on Redis and the error.
func TestAThousandGatewaysShareOneLimit(t *testing.T) {
	for _, count := range []int{10, 100, 1000} {
		s, random := newSimulation(t, startRedis(t), count, count), rand.New(rand.NewPCG(1, 2))
		draw := func(g *simulated) { g.need = []float64{0, 1, 10}[random.IntN(3)] * random.Float64() / float64(count) }
		s.all(draw)
		s.run(1500 * time.Millisecond)
		s.all(draw)
		s.run(time.Second)
		s.wantFair()
		s.wantPeak(1 + trickle)

		stats, err := s.store.client.Info(t.Context(), "commandstats").Result()
		must(t, err)
		cost := scriptCost.FindStringSubmatch(stats)
		calls, _ := strconv.ParseFloat(cost[1], 64)
		microseconds, _ := strconv.ParseFloat(cost[2], 64)
		t.Logf("%d gateways: %.0f calls/s of %.0f µs, %.1f%% of a core; a second after all demands change: use %.1f%%, %.1f%% from fair; peak %.1f%%",
			count, calls/s.now.Seconds(), microseconds/calls, microseconds/1e4/s.now.Seconds(), 100*s.sums[len(s.sums)-1], 100*s.unfairness(), 100*slices.Max(s.sums))
	}
}

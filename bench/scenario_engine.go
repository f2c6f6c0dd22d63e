package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/engine"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// How fast the engine alone parses, classifies, queues and schedules. The time includes making
// each packet and copying it in.
func init() {
	const perHost = "[[class]]\nname = 'all'\nrate = '100%'\nqueue = 'fair'\nper_host = { key = 'local', rate = '1gbit', bucket = '64kB' }"
	thousand := engineAlone("", 1000, smallPackets(1000, 0))
	base := inProcess("1,000 flows", thousand)
	add := func(name string, goal target, measure measurement, peers ...contender) {
		scenarios["engine"] = append(scenarios["engine"], trial{
			name: name, contenders: append([]contender{inProcess(weir.name, measure)}, peers...), against: peers,
			metrics: []metric{{packetRate, goal}}, measure: ownWork,
		})
	}
	add("1,000 flows", atLeast(10), thousand)
	add("a million hosts", times(1.0/3, base), engineAlone("", 1e6, smallPackets(1e6, 0)), base)
	add("a million hosts with buckets", times(1.0/3, base), engineAlone(perHost, 1e6, smallPackets(1e6, 0)), base)
	add("1,000 rules, every tenth packet a new flow", times(0.5, base), engineAlone(thousandRules(), 1000, smallPackets(1000, 10)), base)
	// At 1 Gbit/s the same packets are five times too many, and the fair queue has work to do.
	add("1,000 flows on a full link", nil, engineAt(traffic.Gbit, "", 1000, smallPackets(1000, 0)), base)
	add("mix with calls, 100 flows", nil, engineAlone("", 100*50, mixedPackets(100)), base)
	add("mix with calls, 20,000 flows", nil, engineAlone("", 20_000*20, mixedPackets(20_000)), base)
}

// writeLink writes a configuration whose rate is out of the way, with classes before the built-in ones.
func (s setup) writeLink(classes string) (path string, err error) {
	path = filepath.Join(s.lab.Dir, "link.toml")
	return path, os.WriteFile(path, fmt.Appendf(nil, "upload = %q\n%s", spell(outOfTheWay.rate), classes), 0o600)
}

func engineAlone(classes string, opening int, load workload) measurement {
	return engineAt(outOfTheWay.rate, classes, opening, load)
}

// engineAt counts the packets that it takes, after so many that make the flows known.
func engineAt(rate traffic.Rate, classes string, opening int, load workload) measurement {
	const burst = 32 // as from one batched read
	return func(_ context.Context, s setup) (figures, error) {
		path, err := s.writeLink(classes)
		if err != nil {
			return nil, err
		}
		cfg, err := config.Source{Path: path, Flags: map[string][]string{"upload": {spell(rate)}}}.Load()
		if err != nil {
			return nil, err
		}
		e := engine.New(cfg.Upload, classify.Options{})
		var now time.Duration
		var offered int
		step := func() int {
			for range burst {
				e.Enqueue(now, e.Pool.Copy(nil, load.packet(offered)))
				offered++
			}
			for until := now + burst*load.spacing; now < until; {
				if p, wakeAt := e.Dequeue(now); p != nil {
					e.Pool.Release(p)
				} else {
					now = min(max(now+1, wakeAt), until)
				}
			}
			return burst
		}
		for offered < opening {
			step()
		}
		runtime.GC()
		return figures{packetRate: millionsPerSecond(s.duration/4, step)}, nil
	}
}

// millionsPerSecond repeats a step, which returns how much it did.
func millionsPerSecond(length time.Duration, step func() int) float64 {
	start, done := time.Now(), 0
	for time.Since(start) < length {
		for range 64 {
			done += step()
		}
	}
	return float64(done) / time.Since(start).Seconds() / 1e6
}

package main

import (
	"fmt"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const fullPacketBytes = 1500

// shaping is the job that each contender gets: one first-in, first-out bucket for all upload.
type shaping struct {
	rate        traffic.Rate
	bucketBytes int64
}

// roomy returns a shaping whose bucket stays backlogged between the batches of a sender.
func roomy(rate traffic.Rate) shaping {
	return shaping{rate, max(rate.Bytes(200*time.Millisecond), 4*fullPacketBytes)}
}

// contender is one way to carry the router's upload.
type contender struct {
	name  string
	start func(*lab.Lab, shaping) (instance, error)
}

// instance is a contender at work.
type instance struct {
	process *lab.Process // nil for one in the kernel
	daemon  *lab.Daemon  // nil but for weir
	stop    func() error
}

var (
	weir     = contender{"weir", startWeir}
	noShaper = contender{"no shaper", func(*lab.Lab, shaping) (instance, error) {
		return instance{stop: func() error { return nil }}, nil
	}}

	shapers  = []contender{weir, tbf, htb}
	everyone = []contender{weir, tbf, htb, plainLoop, noShaper}
)

func startWeir(l *lab.Lab, s shaping) (instance, error) {
	kbit := s.rate / traffic.Kbit
	daemon, err := l.StartWeir(l.Router, lab.ServerRoutes+fmt.Sprintf(`upload = "%.0fkbit"
[[class]]
name = "all"
rate = "%.0fkbit"
bucket = "%dB"
`, kbit, kbit, s.bucketBytes))
	if err != nil {
		return instance{}, err
	}
	return instance{process: daemon.Process, daemon: daemon, stop: daemon.Stop}, nil
}

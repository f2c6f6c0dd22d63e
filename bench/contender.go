package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const fullPacketBytes = 1500

// shaping is the job that each contender gets: one first-in, first-out bucket for all traffic.
type shaping struct {
	rate        traffic.Rate
	bucketBytes int64
}

// roomy returns a shaping whose bucket stays backlogged between the batches of a sender.
func roomy(rate traffic.Rate) shaping {
	return shaping{rate, max(rate.Bytes(200*time.Millisecond), 4*fullPacketBytes)}
}

// contender is one way to carry traffic through the router.
type contender struct {
	name  string
	start func(*lab.Lab, shaping) (instance, error)
}

// instance is a contender at work.
type instance struct {
	process *lab.Process // nil for one in the kernel
	daemon  *lab.Daemon  // nil but for weir
	stop    func() error
	// download says that it shapes what the client receives, so the traffic must go that way.
	download bool
	// work is for a trial whose contenders are each measured in their own way.
	work measurement
}

// The lab is symmetric, so the figures of weir's download stand beside the peers' upload.
var (
	weir         = oneBucket("weir", attachToWAN+countIPBytes, false)
	weirDownload = oneBucket("weir, download", attachToWAN+countIPBytes, true)
	weirRoutes   = oneBucket("weir, routes", lab.ServerRoutes, false)
	noShaper     = contender{"no shaper", func(*lab.Lab, shaping) (instance, error) {
		return instance{stop: func() error { return nil }}, nil
	}}

	weirs         = []contender{weir, weirDownload, weirRoutes}
	shapers       = slices.Concat(weirs, []contender{tbf, htb})
	weirAndKernel = []contender{weir, tbf, htb}
	everyone      = slices.Concat(shapers, []contender{plainLoop, noShaper})
)

// Lines of weir's configuration.
const (
	attachToWAN  = "interface = 'wan'\n"
	countIPBytes = "overhead = 'none'\n"
)

// isJudged reports whether targets apply to the contender of that name.
func isJudged(name string) bool { return strings.HasPrefix(name, weir.name) }

// The same three ways in, with the built-in classes.
var (
	builtin         = withClasses(weir.name, attachToWAN, false, "")
	builtinDownload = withClasses(weirDownload.name, attachToWAN, true, "")
	builtinRoutes   = withClasses(weirRoutes.name, lab.ServerRoutes, false, "")
)

// outOfTheWay is a rate that no contender reaches.
var outOfTheWay = shaping{100 * traffic.Gbit, 16e6}

// withClasses is weir on a link of the trial's rate. The text may start with top-level keys.
func withClasses(name, wayIn string, download bool, text string) contender {
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		running, err := startWeir(l, fmt.Sprintf("%s%s = %q\n%s", wayIn, directionName(download), spell(s.rate), text))
		running.download = download
		return running, err
	}}
}

// inProcess is a contender that needs no network: its work is all of the measurement.
func inProcess(name string, work measurement) contender {
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		running, err := noShaper.start(l, s)
		running.work = work
		return running, err
	}}
}

func ownWork(ctx context.Context, s setup) (figures, error) { return s.work(ctx, s) }

func oneBucket(name, wayIn string, download bool) contender {
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		class := fmt.Sprintf("[[class]]\nname = 'all'\nrate = %q\nbucket = '%dB'\n", spell(s.rate), s.bucketBytes)
		return withClasses(name, wayIn, download, class).start(l, s)
	}}
}

// configured is weir with a file of its own, for a trial without peers.
func configured(config string) []contender {
	return []contender{{weir.name, func(l *lab.Lab, _ shaping) (instance, error) { return startWeir(l, config) }}}
}

// unconfigured is weir with an interface, one direction's rate, and nothing else.
func unconfigured(download bool) contender {
	return contender{weir.name, func(l *lab.Lab, s shaping) (instance, error) {
		return startWeir(l, "", "--interface", "wan", "--"+directionName(download), spell(s.rate))
	}}
}

func startWeir(l *lab.Lab, config string, flags ...string) (instance, error) {
	daemon, err := l.StartWeir(l.Router, config, flags...)
	if err != nil {
		return instance{}, err
	}
	return instance{process: daemon.Process, daemon: daemon, stop: daemon.Stop}, nil
}

func directionName(download bool) string {
	if download {
		return "download"
	}
	return "upload"
}

// spell writes a rate as weir and tc both read it.
func spell(rate traffic.Rate) string { return fmt.Sprintf("%.0fbit", float64(rate)) }

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	voiceBack, linkBack = "voice under 30 ms after the fall, s", "link 80% used after the rise, s"
	voice95             = "voice p95, ms"

	movingFlows  = 8
	movingBuffer = 300 * time.Millisecond
	// movingSettle is the time that a contender has on the first rate before it is measured.
	movingSettle = 5 * time.Second
	// The step's fall and rise come so many seconds into its course.
	fallSecond, riseSecond = 1, 7
)

// course is a modem's rate in Mbit/s, second by second.
type course []traffic.Rate

// courseRun is what happened on a course, from its start.
type courseRun struct {
	start time.Time
	use   []float64 // in percent of the modem's rate, second by second
	voice traffic.Trace
}

// How weir follows a modem whose rate moves, beside itself at the two ends of its range.
func init() {
	hold := func(rate traffic.Rate, seconds int) course { return slices.Repeat(course{rate}, seconds) }
	unjudged := []metric{{name: linkUse}, {name: voice95}, {name: voiceLost}}
	steady := []metric{{linkUse, atLeast(85)}, {voice95, under(15)}, {name: voiceLost}}
	for _, c := range []struct {
		name    string
		course  course
		metrics []metric
	}{
		{"25, 5, 25 Mbit/s", slices.Concat(hold(25, fallSecond), hold(5, riseSecond-fallSecond), hold(25, 11)),
			append([]metric{{voiceBack, atMost(2)}, {linkBack, atMost(10)}}, unjudged...)},
		{"steady 25 Mbit/s", hold(25, 15), steady},
		{"steady 5 Mbit/s", hold(5, 15), steady},
		{"wandering", course{15, 18, 22, 19, 24, 20, 16, 12, 14, 10, 7, 9, 6, 8, 11, 14, 12, 16, 20, 17}, unjudged},
	} {
		for _, download := range []bool{false, true} {
			scenarios["moving"] = append(scenarios["moving"], trial{
				name: c.name + ", " + directionName(download), metrics: c.metrics,
				contenders: []contender{
					movingBetween(weir.name, "{ min = '2mbit', max = '30mbit' }", download),
					movingBetween("fixed at min", "'2mbit'", download),
					movingBetween("fixed at max", "'30mbit'", download),
				},
				prepare: addNAT, measure: c.course.measure, sideBySide: true,
			})
		}
	}
}

func movingBetween(name, rate string, download bool) contender {
	return contender{name, func(l *lab.Lab, _ shaping) (instance, error) {
		running, err := startWeir(l, fmt.Sprintf("%s%s = %s\nreflectors = ['%s']\n", attachToWAN, directionName(download), rate, lab.Server4))
		running.download = download
		return running, err
	}}
}

func (c course) measure(ctx context.Context, s setup) (figures, error) {
	if err := c.set(s, 0); err != nil {
		return nil, err
	}
	crowding := link{congestion: "cubic", settle: movingSettle - callOpening, stretch: 1}
	return crowding.run(ctx, s, contest{download: s.download, hosts: fromClient(movingFlows), measure: c.follow})
}

func (c course) set(s setup, second int) error {
	if second > 0 && c[second] == c[second-1] {
		return nil
	}
	return s.lab.SetModem(s.download, float64(c[second]*traffic.Mbit), movingBuffer)
}

// follow leads the modem along the course, under a call.
func (c course) follow(ctx context.Context, on crowded) (figures, error) {
	run := courseRun{start: time.Now().Add(callOpening)}
	voice := on.media(traffic.G711, callVoicePort, traffic.Voice(callOpening+time.Duration(len(c))*time.Second))
	voice.Linger = time.Second
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		run.voice, err = voice.Run(ctx)
		return err
	})
	group.Go(func() error {
		if err := pause(ctx, time.Until(run.start)); err != nil {
			return err
		}
		for second, rate := range c {
			goodputs, err := on.crowd.Goodput(func() error {
				return errors.Join(c.set(on.setup, second), pause(ctx, time.Until(run.at(second+1))))
			})
			if err != nil {
				return err
			}
			run.use = append(run.use, link{rate: rate * traffic.Mbit}.use(goodputs))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	run.voice = run.voice.Since(callOpening, voice.Schedule)
	return c.figures(run), nil
}

// figures counts only the transfers as use of the link, and not the call.
func (c course) figures(run courseRun) figures {
	var used float64
	for second, rate := range c {
		used += run.use[second] * float64(rate)
	}
	return figures{
		linkUse: used / float64(total(c)), voiceLost: percentLost([]traffic.Trace{run.voice}),
		voice95:   milliseconds(run.voice.Arrivals.Delays().Percentile(95)),
		voiceBack: run.voiceBack(), linkBack: run.linkBack(),
	}
}

func (r courseRun) at(second int) time.Time { return r.start.Add(time.Duration(second) * time.Second) }

// voiceBack returns the seconds from the fall to the sending of the last late
// packet before the rise. For a call that never recovers, that is all of them.
func (r courseRun) voiceBack() (seconds float64) {
	const late = 30 * time.Millisecond
	for _, packet := range r.voice.Arrivals {
		if packet.Sent.Before(r.at(riseSecond)) && packet.Arrived.Sub(packet.Sent) >= late {
			seconds = math.Max(seconds, packet.Sent.Sub(r.at(fallSecond)).Seconds())
		}
	}
	return seconds
}

// linkBack returns the seconds from the rise to the end of the first one in
// which the link is well used, or to the end of the course if there is none.
func (r courseRun) linkBack() float64 {
	after := r.use[riseSecond:]
	if second := slices.IndexFunc(after, func(percent float64) bool { return percent >= 80 }); second >= 0 {
		return float64(second + 1)
	}
	return float64(len(after))
}

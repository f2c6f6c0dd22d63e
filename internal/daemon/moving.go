package daemon

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/internal/autorate"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/ping"
	"github.com/weir-shaper/weir/tun/attach"
)

const noReflectorAdvice = "no reflector answers, so the link's rate stays where it is; see that the link is up, and that the reflectors answer ping through it"

// mover keeps the rates of a link that moves at what the link can carry.
type mover struct {
	way    *wayIn
	log    *slog.Logger
	pingID uint16
	// stop ends the steps, and waits for that. It is nil while there are none.
	stop func()

	mu         sync.Mutex
	lanes      [autorate.Directions]movingLane
	hosts      []netip.Addr
	reflectors []reflector
	controller *autorate.Controller // nil unless a direction moves
	deaf       bool                 // no reflector answers
}

func newMover(way *wayIn, log *slog.Logger) *mover {
	m := &mover{way: way, log: log, pingID: 1 + rand.N[uint16](math.MaxUint16)}
	for _, l := range way.lanes {
		switch {
		case l.download:
			m.lanes[autorate.Download].lane = l
		case l.shaped:
			m.lanes[autorate.Upload].lane = l
		}
	}
	return m
}

// prepare sees that the reflectors can be pinged, and has a link that moves
// begin at the rate in force.
func (m *mover) prepare(cfg *config.Config) error {
	for _, host := range cfg.Reflectors {
		pinger, err := ping.Open(host, m.pingID)
		if err != nil {
			return err
		}
		if err := pinger.Close(); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.lanes {
		if l.link == nil {
			continue
		}
		if link := l.linkIn(cfg); link.Moving != nil {
			link.Schedule = link.Moving.At(l.rate)
		}
	}
	return nil
}

func (m *mover) follow(cfg *config.Config) {
	m.mu.Lock()
	same := slices.Equal(m.hosts, cfg.Reflectors)
	m.mu.Unlock()
	if !same {
		if err := m.close(); err != nil {
			m.log.Warn("a reflector's socket did not close", "cause", err)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !same && len(cfg.Reflectors) > 0 {
		m.start(cfg.Reflectors)
	}
	for direction := range m.lanes {
		l := &m.lanes[direction]
		if l.lane == nil {
			continue
		}
		if l.adopt(l.linkIn(cfg)); m.controller != nil {
			m.controller.SetRange(direction, l.bounds(), l.rate)
		}
	}
}

func (m *mover) start(hosts []netip.Addr) {
	m.hosts, m.controller = hosts, autorate.New(loop.Now(), len(hosts))
	exit := func(host netip.Addr) (string, error) { return ping.ExitBehind(m.way.crossed(), host) }
	if attached, ok := m.way.steering.(*attach.Steering); ok {
		attached.PassPings(m.pingID)
		exit = func(host netip.Addr) (string, error) { return ping.ExitAcross(m.way.crossed(), host) }
	}
	for _, host := range hosts {
		m.reflectors = append(m.reflectors, reflector{host: host, pingID: m.pingID, exit: exit})
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	m.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		for timer := time.NewTimer(0); ; {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
				timer.Reset(m.step() - loop.Now())
			}
		}
	})
}

// step hands the controller the news, and the loops its rates.
func (m *mover) step() (next time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.reflectors {
		m.reflectors[i].collect(i, m.controller)
	}
	var bits [autorate.Directions]float64
	for direction := range m.lanes {
		bits[direction] = m.lanes[direction].crossed()
	}
	now := loop.Now()
	next = m.controller.Step(now, bits, func(i int) { m.reflectors[i].probe(now) })
	for direction := range m.lanes {
		m.lanes[direction].move(m.controller.Rate(direction))
	}
	m.noteSilence(now)
	return next
}

func (m *mover) noteSilence(now time.Duration) {
	deaf := true
	for i := range m.reflectors {
		deaf = deaf && m.controller.Finding(now, i).Silent
	}
	switch {
	case deaf && !m.deaf:
		m.log.Warn(noReflectorAdvice, "reflectors", m.hosts)
	case !deaf && m.deaf:
		m.log.Info("a reflector answers again")
	}
	m.deaf = deaf
}

func (m *mover) report(status *control.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.reflectors {
		status.Reflectors = append(status.Reflectors, m.reflectors[i].describe(m.controller.Finding(loop.Now(), i)))
	}
	if m.deaf {
		status.Warnings = append(status.Warnings, control.Warning{Kind: control.NoReflector, Message: noReflectorAdvice})
	}
}

func (m *mover) close() (err error) {
	if m.stop == nil {
		return nil
	}
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.reflectors {
		err = errors.Join(err, m.reflectors[i].close())
	}
	if attached, ok := m.way.steering.(*attach.Steering); ok {
		attached.PassPings(0)
	}
	m.stop, m.hosts, m.reflectors, m.controller, m.deaf = nil, nil, nil, nil, false
	return err
}

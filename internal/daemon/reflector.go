package daemon

import (
	"net/netip"
	"time"

	"github.com/weir-shaper/weir/internal/autorate"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/ping"
)

// exitLifetime is how long the way to a reflector is taken to stay, while probes can be sent.
const exitLifetime = 5 * time.Second

// reflector is a host that the mover pings, by an interface that may come and go.
type reflector struct {
	host   netip.Addr
	pingID uint16
	exit   func(netip.Addr) (string, error)

	pinger    *ping.Pinger
	exitUntil time.Duration
	failure   error // of the latest probe
}

func (r *reflector) probe(now time.Duration) {
	if r.failure = r.send(now); r.failure != nil {
		r.exitUntil = 0
	}
}

func (r *reflector) send(now time.Duration) (err error) {
	if r.pinger == nil {
		if r.pinger, err = ping.Open(r.host, r.pingID); err != nil {
			return err
		}
	}
	if now >= r.exitUntil {
		name, err := r.exit(r.host)
		if err != nil {
			return err
		}
		if err := r.pinger.Through(name); err != nil {
			return err
		}
		r.exitUntil = now + exitLifetime
	}
	return r.pinger.Send()
}

// collect passes on the replies that have come, with times by the loops' clock.
func (r *reflector) collect(index int, controller *autorate.Controller) {
	if r.pinger == nil {
		return
	}
	r.pinger.Collect(func(reply ping.Reply) {
		sent := loop.Now() - time.Since(reply.Sent)
		controller.Hear(autorate.Reply{Reflector: index, Sent: sent, Arrived: sent + reply.Delay, Stamp: reply.Stamp, Stamped: reply.Stamped})
	})
}

func (r *reflector) describe(found autorate.Finding) control.Reflector {
	described := control.Reflector{
		Address: r.host, Answering: !found.Silent && found.Delay > 0, Timestamps: found.Stamped,
		DelayUS: found.Delay.Microseconds(), IdleDelayUS: found.Idle.Microseconds(),
	}
	if r.failure != nil {
		described.Error = r.failure.Error()
	}
	return described
}

func (r *reflector) close() error {
	if r.pinger == nil {
		return nil
	}
	return r.pinger.Close()
}

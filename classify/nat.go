package classify

import (
	"time"

	"github.com/weir-shaper/weir/packet"
)

const (
	// trustedIdle is how long a flow may pause and keep its translation. A NAT
	// can give a port to another host ten seconds after a connection closes.
	trustedIdle = 5 * time.Second
	// A flow that the NAT does not know is asked about again, after a pause
	// that grows fourfold from the first to about four seconds. A connection
	// from outside is known only once its first packet has passed.
	firstRetry, retrySteps = time.Millisecond, 6
)

// NAT tells, without ever blocking, which host is behind a flow's local address,
// and which program.
type NAT interface {
	// Ask starts a look-up, and reports false if it cannot.
	Ask(key packet.Flow) bool
	// Answer returns the result of an earlier Ask, if there is one. Each Ask
	// that started a look-up gets exactly one.
	Answer() (Translation, bool)
}

// Translation is what a NAT knows about a flow.
type Translation struct {
	Key       packet.Flow // as asked
	Known     bool
	Local     packet.Address // before translation
	LocalPort uint16
	// Owner is nil if none was found, whether or not the flow is Known. Unless
	// that is Settled, the flow is asked about again while a rule needs owners.
	Owner   *Owner
	Settled bool
}

// natState is a flow's local side before translation, or the quest for it.
type natState struct {
	held      ticket
	askAt     time.Duration
	local     packet.Address
	localPort uint16
	retries   uint8
	known     bool
	news      bool // it has become known since the flow's last packet
	newOwner  bool // likewise
	settled   bool
	opening   bool // it has had only SYN packets so far
}

// translate puts the host behind the NAT into the key. It reports false if it
// has put p in the pen to wait for that.
func (c *Classifier) translate(now time.Duration, stale bool, key *packet.Flow, entry *flowEntry, p *packet.Packet, h *packet.Headers) bool {
	nat := &entry.Value.nat
	if !stale && c.pen.join(nat.held, p) {
		return false
	}
	if stale || c.rules.needOwners && nat.reopens(p, h) {
		*nat, entry.Value.decision = natState{opening: true}, decision{}
		if c.setOwner(entry.Number(), nil); c.ask(now, key, nat) {
			hold := MaxHold
			if c.rules.needOwners {
				hold = MaxOwnerHold
			}
			nat.held = c.pen.open(now+hold, p)
			return false
		}
		return true
	}
	if (!nat.known || c.rules.needOwners && !nat.settled) && now >= nat.askAt {
		c.ask(now, key, nat)
	}
	if nat.known {
		key.Local, key.LocalPort = nat.local, nat.localPort
	}
	return true
}

// reopens reports whether p starts another TCP connection on the same ports,
// which may be another program's.
func (nat *natState) reopens(p *packet.Packet, h *packet.Headers) bool {
	const flagsOffset, flagSYN = 13, 0x02 // RFC 9293 section 3.1
	ip, at, wasOpening := p.IP(), h.Transport+flagsOffset, nat.opening
	nat.opening = h.Protocol == packet.TCP && h.Fragment == packet.Whole && at < len(ip) && ip[at]&flagSYN != 0
	return nat.opening && !wasOpening
}

func (c *Classifier) ask(now time.Duration, key *packet.Flow, nat *natState) bool {
	nat.askAt = now + firstRetry<<(2*nat.retries)
	nat.retries = min(nat.retries+1, retrySteps)
	if !c.options.NAT.Ask(*key) {
		return false
	}
	c.questions++
	return true
}

func (c *Classifier) takeAnswers(now time.Duration) {
	for answer, ok := c.options.NAT.Answer(); ok; answer, ok = c.options.NAT.Answer() {
		c.questions--
		entry := c.flows.Find(now, &answer.Key)
		if entry == nil {
			continue
		}
		f := &entry.Value
		if answer.Known {
			f.nat.news = f.nat.news || !f.nat.known
			f.nat.local, f.nat.localPort, f.nat.known = answer.Local, answer.LocalPort, true
		}
		if answer.Owner != nil && c.rules.needOwners && c.setOwner(entry.Number(), answer.Owner) {
			f.nat.newOwner = true
			f.decision.expire()
		}
		f.nat.settled = answer.Settled && c.rules.needOwners
		c.pen.release(f.nat.held)
	}
}

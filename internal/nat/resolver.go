// Package nat asks the kernel's connection tracking which host is behind a
// translated address, and a finder which program, on a thread beside the packet loop.
package nat

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/internal/loop"
	"github.com/weir-shaper/weir/internal/owner"
	"github.com/weir-shaper/weir/packet"
)

// Resolver is a [classify.NAT] for one loop.
type Resolver struct {
	questions ring[packet.Flow]
	answers   ring[classify.Translation]
	underWay  int // the loop's own count

	bell    loop.Bell
	closed  atomic.Bool
	running sync.WaitGroup
	tracker tracker

	translated bool
	finding    sync.Mutex // never taken by the loop
	finder     *owner.Finder
}

// Start returns a resolver that rings answered whenever it has an answer.
// Unless addresses may be translated, it only finds owners.
func Start(answered loop.Bell, translated bool, log *slog.Logger) (*Resolver, error) {
	bell, err := loop.NewBell()
	if err != nil {
		return nil, err
	}
	r := &Resolver{bell: bell, tracker: tracker{log: log}, translated: translated}
	r.running.Go(func() {
		for !r.closed.Load() {
			for key, ok := r.questions.pop(); ok; key, ok = r.questions.pop() {
				r.answers.push(r.lookUp(key))
				answered.Ring()
			}
			r.bell.Wait()
		}
	})
	return r, nil
}

func (r *Resolver) lookUp(key packet.Flow) classify.Translation {
	answer := classify.Translation{Key: key}
	if r.translated {
		answer = r.tracker.lookUp(key)
	}
	if answer.Known {
		key.Local, key.LocalPort = answer.Local, answer.LocalPort
	}
	r.finding.Lock()
	defer r.finding.Unlock()
	if r.finder != nil {
		answer.Owner, answer.Settled = r.finder.Find(&key)
		// Until the translation is known, the socket may be sought in the wrong place.
		answer.Settled = answer.Settled && answer.Known
	}
	return answer
}

// FindOwners makes later answers name the owner, or not if finder is nil. The
// finder before is no longer in use when it returns.
func (r *Resolver) FindOwners(finder *owner.Finder) {
	r.finding.Lock()
	defer r.finding.Unlock()
	r.finder = finder
}

// Ask starts a look-up, unless too many are under way.
func (r *Resolver) Ask(key packet.Flow) bool {
	if r.underWay == ringSize {
		return false
	}
	r.underWay++
	r.questions.push(key)
	r.bell.Ring()
	return true
}

// Answer returns the result of the oldest look-up, if it has ended.
func (r *Resolver) Answer() (classify.Translation, bool) {
	answer, ok := r.answers.pop()
	if ok {
		r.underWay--
	}
	return answer, ok
}

// Close ends the resolver. The loop must have ended.
func (r *Resolver) Close() error {
	r.closed.Store(true)
	r.bell.Ring()
	r.running.Wait()
	return errors.Join(r.bell.Close(), r.tracker.close())
}

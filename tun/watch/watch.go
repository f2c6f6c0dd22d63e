// Package watch tells a way in when the network configuration of its namespace
// has changed.
package watch

import (
	"errors"
	"sync"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// settleTime gathers a burst of changes into one refresh.
	settleTime = 100 * time.Millisecond
	// retryTime separates attempts after a refresh has failed.
	retryTime    = time.Second
	pollInterval = 500 * time.Millisecond
)

// watchedGroups lists the notifications of each netlink protocol that matter.
var watchedGroups = map[int][]uint32{
	unix.NETLINK_ROUTE: {
		unix.RTNLGRP_LINK, unix.RTNLGRP_TC,
		unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV4_RULE, unix.RTNLGRP_IPV4_NETCONF,
		unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV6_ROUTE, unix.RTNLGRP_IPV6_RULE, unix.RTNLGRP_IPV6_NETCONF,
	},
	unix.NETLINK_NETFILTER: {unix.NFNLGRP_NFTABLES},
}

// Watcher sleeps until the namespace's network configuration changes.
type Watcher struct {
	changes chan struct{}
	done    chan struct{}
	sockets []*netlink.Conn
	running sync.WaitGroup
	stop    func()
}

// Start calls refresh after each burst of changes, and again until it succeeds.
// For changes that the kernel does not announce, it asks unannounced twice a
// second, unless that is nil.
func Start(refresh, unannounced func() bool) (*Watcher, error) {
	w := &Watcher{changes: make(chan struct{}, 1), done: make(chan struct{})}
	w.stop = sync.OnceFunc(func() {
		close(w.done)
		for _, socket := range w.sockets {
			_ = socket.Close() // only read from, so nothing can be lost
		}
		w.running.Wait()
	})
	for protocol, groups := range watchedGroups {
		if err := w.subscribe(protocol, groups); err != nil {
			w.stop()
			return nil, err
		}
	}
	w.running.Go(func() { w.run(refresh, unannounced) })
	return w, nil
}

// Stop waits for a refresh that is under way, and lets none follow.
func (w *Watcher) Stop() { w.stop() }

func (w *Watcher) subscribe(protocol int, groups []uint32) error {
	socket, err := netlink.Dial(protocol, nil)
	if err != nil {
		return err
	}
	w.sockets = append(w.sockets, socket)
	for _, group := range groups {
		err = errors.Join(err, socket.JoinGroup(group))
	}
	w.running.Go(func() {
		for {
			// An error means that notifications were lost, which is a change too.
			if _, err := socket.Receive(); err != nil && !w.pause(settleTime) {
				return
			}
			w.notify()
		}
	})
	return err
}

func (w *Watcher) notify() {
	select {
	case w.changes <- struct{}{}:
	default:
	}
}

// pause reports whether the watcher still runs after the given time.
func (w *Watcher) pause(duration time.Duration) bool {
	select {
	case <-w.done:
		return false
	case <-time.After(duration):
		return true
	}
}

func (w *Watcher) run(refresh, unannounced func() bool) {
	var ticks <-chan time.Time
	if unannounced != nil {
		ticks = time.Tick(pollInterval)
	}
	for {
		select {
		case <-w.done:
			return
		case <-w.changes:
		case <-ticks:
			if !unannounced() {
				continue
			}
		}
		for delay := settleTime; w.pause(delay) && !refresh(); {
			delay = retryTime
		}
	}
}

package main

import (
	"fmt"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
)

// addRoot takes the Ethernet header off each length, so that the kernel counts IP bytes as weir does.
const addRoot = "tc qdisc add dev wan root handle 1: stab overhead -14 linklayer ethernet "

const (
	tbfScript = "tbf rate %[1]dbit burst %[2]d limit %[3]d"
	htbScript = `htb default 1
		tc class add dev wan parent 1: classid 1:1 htb rate %[1]dbit burst %[2]d cburst %[2]d quantum 65536
		tc qdisc add dev wan parent 1:1 bfifo limit %[3]d`
)

var (
	tbf = inKernel("TBF", addRoot+tbfScript)
	htb = inKernel("HTB", addRoot+htbScript)

	// A size table costs time, and miscounts super-packets. These have none.
	fullSizeTBF = forFullFrames(inKernel(tbf.name, addPlainRoot+tbfScript))
	fullSizeHTB = forFullFrames(inKernel(htb.name, addPlainRoot+htbScript))

	kernelShapers = []contender{tbf, htb}
)

const addPlainRoot = "tc qdisc add dev wan root handle 1: "

// forFullFrames adds to the rate what Ethernet headers take of it, if all packets are full-size.
func forFullFrames(c contender) contender {
	return contender{c.name, func(l *lab.Lab, s shaping) (instance, error) {
		s.rate = s.rate * fullFrameBytes / fullPacketBytes
		return c.start(l, s)
	}}
}

// creditBytes is the burst of the kernel's shapers. It lets them repay 10 ms of lateness, as
// weir does; with a burst of one packet, each late timer would cost them rate and widen a gap.
func (s shaping) creditBytes() int64 {
	return max(s.rate.Bytes(10*time.Millisecond), 2*fullPacketBytes)
}

// inKernel makes a contender of a tc script, formatted with rate, burst and queue limit.
func inKernel(name, script string) contender {
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		_, err := l.Router.Shell(fmt.Sprintf(script, int64(s.rate), s.creditBytes(), s.bucketBytes))
		return instance{stop: func() error { return removeQdisc(l) }}, err
	}}
}

func removeQdisc(l *lab.Lab) error {
	_, err := l.Router.Shell("tc qdisc del dev wan root")
	return err
}

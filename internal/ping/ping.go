// Package ping measures the delay to one host with ICMP, through a chosen
// interface. It has no goroutine and never waits: the kernel notes when each
// reply arrives, so a caller that collects them late still gets exact times.
package ping

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"
)

const (
	longestReply = 128
	// remembered is how many probes may await their replies.
	remembered = 128
	// mostRead bounds the work of one Collect.
	mostRead = 2 * remembered

	// Counted in probes since the last timestamp came back: echoes are sent from
	// echoAfter on, and timestamp requests until stampsUntil, and then every stampsAgain.
	echoAfter, stampsUntil, stampsAgain = 3, 16, 256
)

// Reply is the answer to one probe.
type Reply struct {
	Sent  time.Time
	Delay time.Duration
	// Stamp is the host's time of day when the probe reached it, if Stamped is set.
	Stamp   time.Duration
	Stamped bool
}

// Pinger probes one host. It asks for timestamps while the host gives them,
// and else for echoes. It is not safe for concurrent use.
type Pinger struct {
	host         netip.Addr
	socket       int
	id, sequence uint16
	sinceStamp   uint
	pending      [remembered]probe
	data, notes  [longestReply]byte
}

type probe struct {
	sequence uint16
	token    uint32
	sent     time.Time
	answered bool
}

// Open returns a pinger whose messages bear an ICMP identifier. It sends nothing.
func Open(host netip.Addr, id uint16) (*Pinger, error) {
	family, protocol := unix.AF_INET6, unix.IPPROTO_ICMPV6
	if host.Is4() {
		family, protocol = unix.AF_INET, unix.IPPROTO_ICMP
	}
	socket, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, fmt.Errorf("open a socket to ping %s (weir needs CAP_NET_RAW): %w", host, err)
	}
	p := &Pinger{host: host, socket: socket, id: id, sinceStamp: echoAfter}
	if err := errors.Join(p.filter(), unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1)); err != nil {
		return nil, errors.Join(fmt.Errorf("set up the socket to ping %s: %w", host, err), p.Close())
	}
	return p, nil
}

func (p *Pinger) filter() error {
	program, err := onlyID(p.id, p.host.Is4())
	if err != nil {
		return err
	}
	return unix.SetsockoptSockFprog(p.socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER,
		&unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))})
}

// Close releases the socket.
func (p *Pinger) Close() error { return unix.Close(p.socket) }

// Through makes probes leave by an interface, whatever the routes prefer.
func (p *Pinger) Through(name string) error { return unix.BindToDevice(p.socket, name) }

// Send sends one probe.
func (p *Pinger) Send() error {
	var random [4]byte
	_, _ = rand.Read(random[:]) // it never fails
	p.sequence++
	sent := &p.pending[p.sequence%remembered]
	*sent = probe{sequence: p.sequence, token: binary.BigEndian.Uint32(random[:]), sent: time.Now()}
	if !p.host.Is4() {
		return p.write(ipv6.ICMPTypeEchoRequest, sent, &unix.SockaddrInet6{Addr: p.host.As16()})
	}
	to, unstamped := &unix.SockaddrInet4{Addr: p.host.As4()}, p.sinceStamp
	p.sinceStamp++
	var err error
	if unstamped < stampsUntil || unstamped%stampsAgain == 0 {
		err = p.write(ipv4.ICMPTypeTimestamp, sent, to)
	}
	if unstamped >= echoAfter {
		err = p.write(ipv4.ICMPTypeEcho, sent, to)
	}
	return err
}

func (p *Pinger) write(kind icmp.Type, sent *probe, to unix.Sockaddr) error {
	message, err := request(kind, p.id, sent.sequence, sent.token)
	if err != nil {
		return err
	}
	return unix.Sendto(p.socket, message, 0, to)
}

// Collect calls hear for the first reply to each probe, of those that have arrived.
func (p *Pinger) Collect(hear func(Reply)) {
	for range mostRead {
		length, noted, _, from, err := unix.Recvmsg(p.socket, p.data[:], p.notes[:], 0)
		if err != nil {
			return
		}
		if a, ok := parseAnswer(p.data[:length], p.host.Is4()); ok && addressOf(from) == p.host {
			if reply, ok := p.match(a, arrival(p.notes[:noted])); ok {
				hear(reply)
			}
		}
	}
}

func (p *Pinger) match(a answer, arrived time.Time) (Reply, bool) {
	sent := &p.pending[a.sequence%remembered]
	if sent.sent.IsZero() || a.id != p.id || a.sequence != sent.sequence || a.token != sent.token {
		return Reply{}, false
	}
	if a.stamped {
		p.sinceStamp = 0
	}
	// The kernel notes the time of day, which may have been set in between.
	now := time.Now()
	clockSet := (now.Sub(sent.sent) - now.Round(0).Sub(sent.sent)).Abs() > time.Millisecond
	delay := arrived.Sub(sent.sent)
	if sent.answered || clockSet || delay <= 0 {
		return Reply{}, false
	}
	sent.answered = true
	return Reply{Sent: sent.sent, Delay: delay, Stamp: a.stamp, Stamped: a.stamped}, true
}

// arrival returns the time in a socket's only control message, or the zero time.
func arrival(notes []byte) time.Time {
	var at struct{ Seconds, Nanoseconds int64 }
	if len(notes) < unix.CmsgLen(0) {
		return time.Time{}
	}
	if _, err := binary.Decode(notes[unix.CmsgLen(0):], binary.NativeEndian, &at); err != nil {
		return time.Time{}
	}
	return time.Unix(at.Seconds, at.Nanoseconds)
}

func addressOf(from unix.Sockaddr) netip.Addr {
	switch from := from.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(from.Addr)
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(from.Addr)
	}
	return netip.Addr{}
}

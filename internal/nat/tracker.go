package nat

import (
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

const (
	// trackingFile exists once connection tracking is loaded. A query would load it.
	trackingFile = "/proc/sys/net/netfilter/nf_conntrack_count"
	redialPause  = time.Second
)

// tracker queries connection tracking.
type tracker struct {
	socket int // zero until it is open
	dialAt time.Time
	buffer [1024]byte // the tuples come first, so a longer reply may be cut
	log    *slog.Logger
	warn   sync.Once
}

func (t *tracker) lookUp(flow packet.Flow) classify.Translation {
	answer := classify.Translation{Key: flow}
	if !t.dial() {
		return answer
	}
	for _, request := range [...]bool{false, true} {
		var errno unix.Errno
		answer.Local, answer.LocalPort, errno = parseReply(t.exchange(appendQuery(t.buffer[:0], &flow, request)), &flow)
		if answer.Known = errno == 0; !answer.Known && errno != unix.ENOENT && flow.HasPorts {
			t.complain(errno)
		}
		if answer.Known || !isPing(&flow) {
			break
		}
	}
	return answer
}

// exchange returns the reply, which the kernel makes during the write, or nil.
func (t *tracker) exchange(query []byte) []byte {
	if _, err := unix.Write(t.socket, query); err != nil {
		return nil
	}
	n, err := unix.Read(t.socket, t.buffer[:])
	if err != nil {
		return nil
	}
	return t.buffer[:n]
}

func (t *tracker) dial() bool {
	if t.socket == 0 && time.Now().After(t.dialAt) {
		t.dialAt = time.Now().Add(redialPause)
		if _, err := os.Stat(trackingFile); err != nil {
			return false
		}
		socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
		if err != nil {
			t.complain(err)
			return false
		}
		t.socket = socket
	}
	return t.socket != 0
}

func (t *tracker) complain(err error) {
	t.warn.Do(func() {
		t.log.Warn("cannot query connection tracking, so hosts behind NAT count as one; load nf_conntrack_netlink", "cause", err)
	})
}

func (t *tracker) close() error {
	if t.socket == 0 {
		return nil
	}
	return unix.Close(t.socket)
}

package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
)

const (
	chunkBytes     = 256 << 10
	connectTimeout = 10 * time.Second
)

// Bulk is a TCP flow.
type Bulk struct {
	From, To lab.Host
	// Source is the address of From to connect from. It may be left out.
	Source netip.Addr
	// Destination with port 0 takes any free port.
	Destination netip.AddrPort
	// Congestion names the congestion control; "cubic" by default, whatever the machine's is.
	Congestion string
	// Fetch makes the data flow back to From, as a download behind NAT does.
	Fetch bool
}

// Connect returns the sending and the receiving end of the flow. The caller closes both.
func (b Bulk) Connect(ctx context.Context) (from, to net.Conn, err error) {
	var listener net.Listener
	if err := b.To.Do(func() (err error) {
		listener, err = (&net.ListenConfig{Control: b.setCongestion}).Listen(ctx, "tcp", b.Destination.String())
		return err
	}); err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, listener.Close()) }()

	dialer := net.Dialer{Timeout: connectTimeout, Control: b.setCongestion}
	if b.Source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(b.Source, 0))
	}
	if err := b.From.Do(func() (err error) {
		from, err = dialer.DialContext(ctx, "tcp", listener.Addr().String())
		return err
	}); err != nil {
		return nil, nil, err
	}
	if to, err = listener.Accept(); err != nil {
		return nil, nil, errors.Join(err, from.Close())
	}
	if b.Fetch {
		return to, from, nil
	}
	return from, to, nil
}

func (b Bulk) setCongestion(_, _ string, conn syscall.RawConn) error {
	name := cmp.Or(b.Congestion, "cubic")
	var refused error
	err := conn.Control(func(socket uintptr) {
		refused = unix.SetsockoptString(int(socket), unix.IPPROTO_TCP, unix.TCP_CONGESTION, name)
	})
	if err := errors.Join(err, refused); err != nil {
		return fmt.Errorf("choose congestion control %q: %w", name, err)
	}
	return nil
}

// Run sends as fast as TCP allows for a time, and returns the rate of payload received.
func (b Bulk) Run(ctx context.Context, duration time.Duration) (goodput Rate, err error) {
	from, to, err := b.Connect(ctx)
	if err != nil {
		return 0, err
	}
	// The receiver closes first, on unread data: the reset leaves nothing to be sent later.
	defer func() { err = errors.Join(err, to.Close(), from.Close()) }()

	start := time.Now()
	running, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	var group errgroup.Group
	var received int64
	group.Go(func() error {
		_, err := repeat(from.Write)
		return err
	})
	group.Go(func() (err error) {
		received, err = repeat(to.Read)
		return err
	})
	<-running.Done()
	end := time.Now()
	err = errors.Join(from.SetDeadline(end), to.SetDeadline(end), group.Wait(), ctx.Err())
	return RateOf(received, end.Sub(start)), err
}

// repeat reads or writes until the connection's deadline, and returns the bytes moved.
func repeat(move func([]byte) (int, error)) (int64, error) {
	chunk := make([]byte, chunkBytes)
	for total := int64(0); ; {
		n, err := move(chunk)
		total += int64(n)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
}

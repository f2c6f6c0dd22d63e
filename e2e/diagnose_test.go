package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

// awaitWarning keeps sending until the status has a warning with the text, and returns the status.
func awaitWarning(t *testing.T, daemon *lab.Daemon, text string, send func() error) (status string) {
	t.Helper()
	must(t, daemon.Await(func() (err error) {
		must(t, send())
		if status, err = daemon.Ask("status"); err == nil && !strings.Contains(status, "\nwarning: "+text) {
			err = fmt.Errorf("no warning %q in:\n%s", text, status)
		}
		return err
	}))
	return status
}

func awaitLogged(t *testing.T, daemon *lab.Daemon, text string) {
	t.Helper()
	must(t, daemon.Await(func() error {
		if count := strings.Count(daemon.Stderr(), text); count != 1 {
			return fmt.Errorf("%q is logged %d times", text, count)
		}
		return nil
	}))
}

// datagramSender returns a function that sends to a port of the server, from a new port of the client.
func datagramSender(t *testing.T, l *lab.Lab) func(port uint16) error {
	t.Helper()
	var conn *net.UDPConn
	must(t, l.Client.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", nil)
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return func(port uint16) error {
		_, err := conn.WriteToUDPAddrPort([]byte("datagram"), netip.AddrPortFrom(lab.Server4, port))
		return err
	}
}

func TestStatusNamesAnOverflowingClassAndARuleThatNeverMatches(t *testing.T) {
	t.Parallel()
	l := labtest.Up(t)
	daemon := startStreamClass(t, l, "10mbit",
		"rate = '1pps'\nbucket = '2packets'\n[[class]]\nname = 'typo'\nrate = '1mbit'\nmatch = [{ port = 9999 }]")
	sendTo := datagramSender(t, l)
	send := func() error {
		time.Sleep(100 * ms)
		return errors.Join(sendTo(streamPort), sendTo(streamPort))
	}
	if status, err := daemon.Ask("status"); err != nil || strings.Contains(status, "warning") {
		t.Errorf("before any traffic: %v\n%s", err, status)
	}
	awaitWarning(t, daemon, `upload class "stream" keeps overflowing`, send)
	status := awaitWarning(t, daemon, "rule ", send)
	if strings.Count(status, "never matched") != 1 || !routesMentions(status, []string{"9999", `of class "typo" has never matched`}) {
		t.Errorf("want only the rule for port 9999 in:\n%s", status)
	}
	awaitLogged(t, daemon, `msg="a class keeps overflowing" kind=overflow direction=upload class=stream`)
}

func TestStatusNamesAFullFlowTable(t *testing.T) {
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, routesToServer)
	// 400 × 500 flows are more than the table's 65,536, even if the device drops some.
	const sockets, ports = 400, 500
	senders := make([]func(uint16) error, sockets)
	for i := range senders {
		senders[i] = datagramSender(t, l)
	}
	next := 0
	awaitWarning(t, daemon, "the flows table of upload is full", func() (err error) {
		for range sockets / 10 {
			for port := range uint16(ports) {
				err = errors.Join(err, senders[next%sockets](streamPort+port))
			}
			next++
			time.Sleep(ms)
		}
		return err
	})
	awaitLogged(t, daemon, `msg="a table is full" kind=table_full direction=upload table=flows`)
}

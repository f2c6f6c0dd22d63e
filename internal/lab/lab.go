// Package lab drives the network of scripts/lab from Go, for tests and benchmarks:
//
//	client (eth0) - (lan) router (wan) - (lan) modem (wan) - (eth0) server
//
// It needs root, and a working directory inside the repository.
package lab

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// The addresses that scripts/lab assigns. The client also has the three that follow its own.
var (
	Client4    = netip.MustParseAddr("192.168.1.2")
	Client6    = netip.MustParseAddr("fd00:1::2")
	RouterLAN4 = netip.MustParseAddr("192.168.1.1")
	RouterLAN6 = netip.MustParseAddr("fd00:1::1")
	RouterWAN4 = netip.MustParseAddr("198.51.100.2")
	RouterWAN6 = netip.MustParseAddr("2001:db8:1::2")
	Server4    = netip.MustParseAddr("203.0.113.2")
	Server6    = netip.MustParseAddr("2001:db8:2::2")
)

// The server's networks, and the line of configuration that sends them through weir.
const (
	ServerNet4   = "203.0.113.0/24"
	ServerNet6   = "2001:db8:2::/64"
	ServerRoutes = `routes = ["` + ServerNet4 + `", "` + ServerNet6 + `"]` + "\n"
)

// Lab is one set of four hosts. Any number of labs can be up at once.
type Lab struct {
	Client, Router, Modem, Server Host
	// Dir holds scratch files, and is removed with the lab.
	Dir string
}

// Modem limits both directions between router and server. The zero value sets no limit.
type Modem struct {
	// Rate is spelled as for tc, "10mbit", and counts Ethernet headers.
	Rate string
	// Buffer is the longest that a packet waits. Zero leaves the script's default.
	Buffer time.Duration
}

// Up builds a lab. The caller takes it Down.
func Up(modem Modem) (*Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("network namespaces need root: run this with sudo")
	}
	dir, err := os.MkdirTemp("", "weir-lab")
	if err != nil {
		return nil, err
	}
	host := func(role string) Host { return Host{Namespace: filepath.Base(dir) + "-" + role} }
	l := &Lab{Client: host("client"), Router: host("router"), Modem: host("modem"), Server: host("server"), Dir: dir}

	args := []string{"up"}
	if modem.Rate != "" {
		args = append(args, modem.Rate)
		if modem.Buffer > 0 {
			args = append(args, fmt.Sprintf("%dus", modem.Buffer.Microseconds()))
		}
	}
	if err := l.script(args...); err != nil {
		return nil, errors.Join(err, l.Down())
	}
	return l, nil
}

// Plug joins router and modem again, after the router's wan was deleted, replaced or set down.
func (l *Lab) Plug() error { return l.script("plug") }

// Down kills what still runs in the lab, and removes it.
func (l *Lab) Down() error {
	return errors.Join(l.script("down"), os.RemoveAll(l.Dir))
}

func (l *Lab) script(args ...string) error {
	root, err := Repository()
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(root, "scripts", "lab"), args...)
	cmd.Env = append(os.Environ(), "WEIR_LAB="+filepath.Base(l.Dir))
	_, err = output(cmd)
	return err
}

package e2e_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

const (
	routesLink       = "upload = \"100mbit\"\n"
	routesToServer   = lab.ServerRoutes + routesLink
	routesToAnywhere = "routes = [\"0.0.0.0/0\", \"::/0\"]\n" + routesLink
	// routesPatience bounds a wait for the daemon; a passing test never uses it up.
	routesPatience = 10 * time.Second
)

// routesLab is a lab with the checks that the tests of steering share.
type routesLab struct {
	*lab.Lab
	t      *testing.T
	daemon *lab.Daemon
}

// newRoutesLab builds a lab and runs a script on its router.
func newRoutesLab(t *testing.T, script string) *routesLab {
	t.Helper()
	labtest.Need(t, "ping", "nft", "iptables", "iptables-legacy", "ss")
	r := &routesLab{Lab: labtest.Up(t), t: t}
	r.onRouter(script)
	return r
}

func routesTo(prefix string) string { return fmt.Sprintf("routes = [%q]\n", prefix) + routesLink }

func (r *routesLab) onRouter(script string) string {
	r.t.Helper()
	return labtest.Shell(r.t, r.Router, script)
}

func (r *routesLab) start(config string) *lab.Daemon {
	r.t.Helper()
	r.daemon = labtest.StartWeir(r.t, r.Lab, r.Router, config)
	return r.daemon
}

func (r *routesLab) stop(daemon *lab.Daemon) {
	r.t.Helper()
	if err := daemon.Stop(); err != nil {
		r.t.Fatal(err)
	}
}

// state lists all that weir may touch on the router.
func (r *routesLab) state() string {
	r.t.Helper()
	return r.onRouter(`ip -brief link; ip -4 -brief address; ip rule; ip -6 rule; nft --stateless list ruleset
		ip -4 route show table all; ip -6 route show table all | grep -v fe80::
		grep -rs . /proc/sys/net/ipv4/conf /proc/sys/net/ipv6/conf || true`)
}

func (r *routesLab) wantState(before string) {
	r.t.Helper()
	balance := map[string]int{}
	for line := range strings.Lines(before) {
		balance[line]--
	}
	for line := range strings.Lines(r.state()) {
		balance[line]++
	}
	for line, count := range balance {
		if count != 0 {
			r.t.Errorf("the router changed: %+d %s", count, line)
		}
	}
}

func (r *routesLab) received() (packets int64) {
	r.t.Helper()
	for _, class := range labtest.Status(r.t, r.daemon).Upload.Classes {
		packets += class.ReceivedPackets
	}
	return packets
}

func (r *routesLab) ping(from lab.Host, to netip.Addr, flags ...string) error {
	_, err := from.Run("ping", append(flags, "-c1", "-W5", to.String())...)
	return err
}

// wantPing checks that a ping is answered, and whether it passes through weir.
func (r *routesLab) wantPing(shaped bool, from lab.Host, to netip.Addr, flags ...string) {
	r.t.Helper()
	before := r.received()
	if err := r.ping(from, to, flags...); err != nil {
		r.t.Errorf("ping from %s to %s: %v", from.Namespace, to, err)
	}
	if passed := r.received() - before; (passed > 0) != shaped {
		r.t.Errorf("ping from %s to %s: %d packets passed through weir; want shaped = %t", from.Namespace, to, passed, shaped)
	}
}

// wantServerShaped checks forwarded and own traffic of both families.
func (r *routesLab) wantServerShaped() {
	r.t.Helper()
	for _, from := range []lab.Host{r.Client, r.Router} {
		r.wantPing(true, from, lab.Server4)
		r.wantPing(true, from, lab.Server6)
	}
}

// await waits until a script on the router prints all the given texts.
func (r *routesLab) await(script string, texts ...string) {
	r.t.Helper()
	for deadline := time.Now().Add(routesPatience); ; time.Sleep(20 * time.Millisecond) {
		output := r.onRouter(script + " 2>&1 || true")
		if routesMentions(output, texts) {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%s prints %q, want %q", script, output, texts)
		}
	}
}

func routesMentions(output string, texts []string) bool {
	for _, text := range texts {
		if !strings.Contains(output, text) {
			return false
		}
	}
	return true
}

// wantRefusal checks that a start fails with one line and leaves no trace.
func (r *routesLab) wantRefusal(config string, texts ...string) {
	r.t.Helper()
	before := r.state()
	daemon, err := r.LaunchWeir(r.Router, config)
	if err != nil {
		r.t.Fatal(err)
	}
	var exit *exec.ExitError
	if err := daemon.Wait(); !errors.As(err, &exit) || exit.ExitCode() != 1 {
		r.t.Fatalf("weir ended with %v, want exit status 1", err)
	}
	if message := daemon.Stderr(); strings.Count(message, "\n") != 1 || !routesMentions(message, texts) {
		r.t.Errorf("weir said %q, want one line with %q", message, texts)
	}
	r.wantState(before)
}

func (r *routesLab) kill() {
	r.t.Helper()
	r.signal(os.Kill)
	if r.daemon.Wait() == nil {
		r.t.Fatal("weir survived SIGKILL")
	}
}

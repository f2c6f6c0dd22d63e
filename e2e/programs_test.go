package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

const (
	// longName is past the 15 bytes that the kernel keeps.
	longName    = "a-program-with-a-long-name"
	fastLink    = "upload = '1gbit'\ndownload = '1gbit'\nbuiltin = false\n"
	programPort = 9400
)

func limitedClass(rule string) string {
	return "[[class]]\nname = 'limited'\nrate = '8mbit'\nbucket = '300kB'\nmatch = [{ " + rule + " }]\n"
}

// TestAsProgram is no test, but what the others run under a name of their choice.
func TestAsProgram(t *testing.T) {
	job, address, _ := strings.Cut(os.Getenv("WEIR_TEST_JOB"), " ")
	if job == "" {
		return
	}
	talk := func(network string, f func(net.Conn)) {
		conn, err := net.Dial(network, address)
		must(t, err)
		f(conn)
		conn.Close()
	}
	switch job {
	case "short":
		for range 200 {
			talk("tcp", func(c net.Conn) { _, _ = c.Write([]byte("e")); _, _ = io.Copy(io.Discard, c) })
		}
	case "datagrams":
		for range 200 {
			talk("udp", func(c net.Conn) { _, _ = c.Write([]byte("e")) })
			time.Sleep(ms)
		}
	case "upload":
		talk("tcp", func(c net.Conn) { _, _ = c.Write([]byte("u")); pour(c) })
	case "download":
		talk("tcp", func(c net.Conn) { _, _ = c.Write([]byte("d")); fmt.Println(firstSecond(c)) })
	case "serve":
		listener, err := net.Listen("tcp", address)
		must(t, err)
		serveProgram(listener, nil)
	}
}

func pour(c net.Conn) {
	_ = c.SetDeadline(time.Now().Add(1200 * ms))
	for block := make([]byte, 1<<16); ; {
		if _, err := c.Write(block); err != nil {
			_ = c.(*net.TCPConn).SetLinger(0)
			return
		}
	}
}

func firstSecond(c net.Conn) int64 {
	_ = c.SetDeadline(time.Now().Add(time.Second))
	n, _ := io.Copy(io.Discard, c)
	return n
}

// serveProgram lets a connection's first byte choose what happens on it.
func serveProgram(listener net.Listener, uploaded chan<- int64) {
	for {
		c, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer c.Close()
			var job [1]byte
			switch _, _ = c.Read(job[:]); job[0] {
			case 'u':
				uploaded <- firstSecond(c)
			case 'd':
				pour(c)
			default:
				_, _ = c.Write(job[:])
			}
		}()
	}
}

type programLab struct {
	*attachLab
	uploaded chan int64
}

func newProgramLab(t *testing.T, script string) *programLab {
	t.Helper()
	p := &programLab{newAttachLab(t, script), make(chan int64, 2)}
	must(t, p.Server.Do(func() error {
		listener, err := net.Listen("tcp", fmt.Sprint(":", programPort))
		if err == nil {
			t.Cleanup(func() { listener.Close() })
			go serveProgram(listener, p.uploaded)
		}
		return err
	}))
	return p
}

// command returns the arguments of env that run a job under a name.
func (p *programLab) command(name, job string, address netip.Addr) []string {
	self, err := os.Executable()
	must(p.t, err)
	link := filepath.Join(p.t.TempDir(), name)
	must(p.t, os.Symlink(self, link))
	return []string{"WEIR_TEST_JOB=" + job + " " + netip.AddrPortFrom(address, programPort).String(), link, "-test.run=^TestAsProgram$"}
}

func (p *programLab) runAs(host lab.Host, name, job string, address netip.Addr) string {
	out, err := host.Run("env", p.command(name, job, address)...)
	if err != nil {
		p.t.Error(err, out)
	}
	return out
}

// wantLimited checks that all the TCP and UDP packets of an action go to the limited class, or none.
func (p *programLab) wantLimited(want bool, what string, action func()) {
	p.t.Helper()
	count := func() (limited, others int) {
		for _, f := range listFlows(p.t, p.daemon, "--port", fmt.Sprint(programPort)) {
			if f.Class != "limited" {
				others += f.Packets
			}
		}
		s := labtest.Status(p.t, p.daemon)
		return int(s.Upload.Class("limited").ReceivedPackets + s.Download.Class("limited").ReceivedPackets), others
	}
	despiteStalls(p.t, func() error {
		limitedBefore, othersBefore := count()
		action()
		limited, others := count()
		if limited, others = limited-limitedBefore, others-othersBefore; (limited > 0) != want || (others > 0) == want {
			return fmt.Errorf("%s: %d packets were limited, and %d were not", what, limited, others)
		}
		return nil
	})
}

var bashTalks = fmt.Sprintf("exec 3<>/dev/tcp/%s/%d; echo >&3; read -r <&3", lab.Server4, programPort)

func TestProgramIsLimitedFromItsFirstSecondAndItsNeighbourIsNot(t *testing.T) {
	p := newProgramLab(t, "")
	p.attach(fastLink + limitedClass("app = '"+longName+"'"))
	// 8 Mbit/s of 1500-byte packets, less the headers of IP and of TCP with timestamps.
	for server, want := range map[netip.Addr]float64{lab.Server4: 1e6 * 1448 / 1500, lab.Server6: 1e6 * 1428 / 1500} {
		for _, job := range []string{"upload", "download"} {
			despiteStalls(t, func() error {
				var got [2]int64
				var both sync.WaitGroup
				for i, name := range []string{longName, longName[:20]} {
					both.Go(func() { _, _ = fmt.Sscan(p.runAs(p.Router, name, job, server), &got[i]) })
				}
				if both.Wait(); job == "upload" {
					got = [2]int64{<-p.uploaded, <-p.uploaded}
					slices.Sort(got[:])
				}
				t.Logf("%s with %v: %+.2f%% from the rate; the neighbour had %d Mbit", job, server, 100*(float64(got[0])/want-1), got[1]*8/1e6)
				if math.Abs(float64(got[0])/want-1) > 0.03 || float64(got[1]) < 2*want {
					return fmt.Errorf("%v bytes in the first second, want %.0f and far more", got, want)
				}
				return nil
			})
		}
	}
}

func TestEveryPacketOfShortLivedSocketsIsMatched(t *testing.T) {
	for way, config := range map[string]string{"interface": "interface = 'wan'\n" + fastLink, "routes": lab.ServerRoutes + "upload = '1gbit'\n"} {
		t.Run(way, func(t *testing.T) {
			p := newProgramLab(t, "")
			p.start(config + limitedClass("app = 'brief'"))
			for _, job := range []string{"short", "datagrams"} {
				p.wantLimited(true, job, func() { p.runAs(p.Router, "brief", job, lab.Server6) })
			}
			p.wantLimited(false, "another program", func() { p.runAs(p.Router, "other", "short", lab.Server4) })
		})
	}
}

func TestUsersScriptsAndForkedChildrenAreMatched(t *testing.T) {
	p := newProgramLab(t, "")
	p.attach(fastLink + limitedClass("user = 'nobody' }, { app = '"+longName+"'"))
	script := filepath.Join(t.TempDir(), longName)
	must(t, os.WriteFile(script, []byte("#!/usr/bin/env bash\n("+bashTalks+") & wait $!\n"), 0o700))
	p.wantLimited(true, "a script's child", func() { p.onRouter(script) })
	p.wantLimited(true, "nobody", func() { p.onRouter("setpriv --reuid nobody bash -c '" + bashTalks + "'") })
	p.wantLimited(false, "root", func() { p.onRouter("bash -c '" + bashTalks + "'") })
}

func TestUnitThatStartsLaterIsMatchedWithItsChildren(t *testing.T) {
	mount := "/sys/fs/cgroup/unified"
	if _, err := os.Stat(mount); err != nil {
		mount = filepath.Dir(mount)
	}
	unit := fmt.Sprint("weir-test-", os.Getpid())
	p := newProgramLab(t, homeFirewall)
	p.attach(fastLink + limitedClass("unit = '"+unit+"'"))
	child := filepath.Join(mount, unit+".service", "child")
	must(t, os.MkdirAll(child, 0o755))
	defer os.Remove(filepath.Dir(child))
	defer os.Remove(child)
	group, err := os.Open(child)
	must(t, err)
	defer group.Close()
	for _, host := range []lab.Host{p.Router, p.Client} {
		command := func(inUnit bool) func() {
			return func() {
				c := host.Command("bash", "-c", bashTalks)
				c.SysProcAttr = &unix.SysProcAttr{UseCgroupFD: inUnit, CgroupFD: int(group.Fd())}
				must(t, c.Run())
			}
		}
		p.wantLimited(true, "in the unit on "+host.Namespace, command(true))
		p.wantLimited(false, "outside it on "+host.Namespace, command(false))
	}
}

func TestProgramInAContainerIsMatched(t *testing.T) {
	p := newProgramLab(t, homeFirewall)
	p.attach(fastLink + limitedClass("app = 'boxed'"))
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		p.wantLimited(true, "behind the veth", func() {
			_, err := p.Client.Run("unshare", append([]string{"--user", "--map-root-user", "--pid", "--fork", "env"}, p.command("boxed", "short", server)...)...)
			must(t, err)
		})
	}
	p.wantLimited(false, "another program", func() { p.runAs(p.Client, "other", "short", lab.Server4) })
}

func TestProgramOnAMacvlanIsMatched(t *testing.T) {
	p := newProgramLab(t, "")
	p.attach(fastLink + limitedClass("app = 'boxed'"))
	p.moveWANAddressToAContainer()
	p.wantLimited(true, "on the macvlan", func() { p.runAs(p.Client, "boxed", "short", lab.Server4) })
	p.wantLimited(false, "another program", func() { p.runAs(p.Client, "other", "short", lab.Server4) })
}

// moveWANAddressToAContainer puts the client on the router's link, in the router's place.
func (p *programLab) moveWANAddressToAContainer() {
	gateway := strings.Fields(labtest.Shell(p.t, p.Router, "ip -4 route show default"))[2]
	labtest.Shell(p.t, p.Router, "ip address flush dev wan; ip link add box link wan netns "+p.Client.Namespace+" type macvlan mode passthru")
	labtest.Shell(p.t, p.Client, fmt.Sprintf("ip link set box up; ip address add %s/24 dev box; ip route replace default via %s dev box", lab.RouterWAN4, gateway))
	// Like a container's first process, this is there before any traffic.
	_, err := p.Start(p.Client, "sleep", "60")
	must(p.t, err)
}

func TestReloadReachesAServerThatWasAlreadyListening(t *testing.T) {
	const name = "server\x1b[2J"
	p := newProgramLab(t, "")
	server, err := p.Start(p.Router, "env", p.command(name, "serve", netip.IPv6Unspecified())...)
	must(t, err)
	daemon := p.attach(fastLink)
	var open net.Conn
	must(t, server.Await(func() error {
		return p.Server.Do(func() (err error) {
			open, err = net.Dial("tcp", netip.AddrPortFrom(lab.RouterWAN4, programPort).String())
			return err
		})
	}))
	defer open.Close()

	text, err := daemon.Ask("flows", "--json", "--app", `server\x1b[2J`)
	must(t, err)
	var listed struct{ Flows []struct{ PID int } }
	if must(t, json.Unmarshal([]byte(text), &listed)); len(listed.Flows) != 2 || listed.Flows[0].PID != server.PID() {
		t.Errorf("without a rule, process %d is listed as %s", server.PID(), text)
	}
	for _, rules := range []string{limitedClass(`app = "server\u001b[2J"`), "", limitedClass("user = 0")} {
		rewrite(t, daemon, p.onWAN(fastLink+rules))
		_, err = daemon.Ask("reload")
		must(t, err)
		p.wantLimited(rules != "", "accepted with "+rules, func() { p.runAs(p.Server, "visitor", "short", lab.RouterWAN4) })
	}
	_, _ = open.Write([]byte("d"))
	if got := firstSecond(open); got == 0 || got > 1.5e6 {
		t.Errorf("a connection from before the rule sent %d bytes in a second, want about a million", got)
	}
}

func TestProgramRulesNeedNoMountAndOnlyTheDocumentedCapabilities(t *testing.T) {
	p := newProgramLab(t, "")
	file := filepath.Join(t.TempDir(), "weir.toml")
	must(t, os.WriteFile(file, []byte(p.onWAN(fastLink+limitedClass("app = 'bash'"))), 0o600))
	bounds := strings.ReplaceAll(strings.ToLower(strings.Join(unitSetting(t, "CapabilityBoundingSet"), ",")), "cap_", "+")
	// With timeout as its parent, weir cannot reach the test's mounts.
	daemon, err := p.Start(p.Router, "timeout", "60", "setpriv", "--bounding-set=-all,+sys_admin,+sys_ptrace,+dac_read_search,"+bounds,
		labtest.Binary(t), "run", "--config", file, "--socket", file+".sock")
	must(t, err)
	must(t, daemon.Await(func() error {
		_, err := p.Router.Shell(fmt.Sprintf("bash -c '%s'; %s flows --socket %s.sock --class limited | grep bash", bashTalks, labtest.Binary(t), file))
		return err
	}))
}

func TestProgramRulesAreRefusedWhereProcessesAreHidden(t *testing.T) {
	p := newProgramLab(t, "")
	file := filepath.Join(t.TempDir(), "weir.toml")
	must(t, os.WriteFile(file, []byte(p.onWAN(fastLink+limitedClass("app = 'curl'"))), 0o600))
	for confinement, reason := range map[string]string{"setpriv --bounding-set=-sys_ptrace": "CAP_SYS_PTRACE", "unshare --pid --kill-child --mount-proc": "pid namespace"} {
		_, err := p.Router.Shell(fmt.Sprintf("timeout 20 %s %s run --config %s --socket %[3]s.sock", confinement, labtest.Binary(t), file))
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("under %s: %v, want a refusal that names %s", confinement, err, reason)
		}
	}
}

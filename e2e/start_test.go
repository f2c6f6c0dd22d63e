package e2e_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
)

func TestStartWithoutRootOrTUNSaysWhatToDo(t *testing.T) {
	l := labtest.Up(t)
	// The binary is passed as a descriptor, as another user may not reach its folder.
	run := " /proc/self/fd/3 run --route " + lab.ServerNet4 + " --upload 1mbit 3<" + labtest.Binary(t)
	for fix, script := range map[string]string{
		"root":         "setpriv --reuid 65534 --regid 65534 --clear-groups" + run,
		"modprobe tun": "mount -t tmpfs none /dev/net;" + run,
	} {
		output, err := l.Router.Command("sh", "-c", script).CombinedOutput()
		var exit *exec.ExitError
		if !errors.As(err, &exit) || exit.ExitCode() != 1 || strings.Count(string(output), "\n") != 1 || !strings.Contains(string(output), fix) {
			t.Errorf("got %v, %q; want exit status 1 and one line with %q", err, output, fix)
		}
	}
}

func TestControlSocketIsForRootAndGoesWithTheDaemon(t *testing.T) {
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, "", "--route", lab.ServerNet4, "--upload", "1mbit")
	if info, err := os.Stat(daemon.Socket); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	must(t, daemon.Stop())
	if _, err := os.Stat(daemon.Socket); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestStatusFindsTheOnlyDaemonOfItsNamespace(t *testing.T) {
	l, weir := labtest.Up(t), labtest.Binary(t)
	for host, rate := range map[lab.Host]string{l.Router: "3000000", l.Client: "7000000"} {
		daemon, err := l.Start(host, weir, "run", "--route", lab.ServerNet4, "--upload", rate+"bit")
		must(t, err)
		defer func() { must(t, daemon.Stop()) }()
		var status string
		must(t, daemon.Await(func() (err error) { status, err = host.Run(weir, "status", "--json"); return err }))
		if !strings.Contains(status, rate) {
			t.Errorf("want the daemon with %s bit/s, got %s", rate, status)
		}
	}
}

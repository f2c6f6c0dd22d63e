package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestTopShowsACallAndOutlivesTheDaemon(t *testing.T) {
	labtest.Need(t, "tmux")
	a := newAttachLab(t, homeFirewall)
	daemon := a.attach(bothWays)
	if _, err := daemon.Ask("top"); err == nil || !strings.Contains(err.Error(), "needs a terminal") {
		t.Errorf("without a terminal: got %v", err)
	}

	// The tmux server runs on the router, and so ends with the lab.
	tmux := func(args ...string) string {
		t.Helper()
		out, err := a.Router.Run("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(a.Dir, "tmux")}, args...)...)
		must(t, err)
		return out
	}
	shows := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(tmux("capture-pane", "-p")) }
	await := func(pattern string, meanwhile func()) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); !shows(pattern); meanwhile() {
			if time.Now().After(deadline) {
				t.Fatalf("no %q on the screen:\n%s", pattern, tmux("capture-pane", "-p"))
			}
		}
	}
	pause := func() { time.Sleep(50 * ms) }
	top := fmt.Sprintf("%q top --interval 200ms --socket %q; echo exit $?; ", labtest.Binary(t), daemon.Socket)
	tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", top+top+"sleep 60")

	var calls errgroup.Group
	calls.SetLimit(1)
	call := traffic.Upload(a.Lab, lab.Server4, streamPort, traffic.Voice(2*time.Second)).Dressed(traffic.G711)
	await(`(?s)upload.* voice +[1-9].*download.*CALLS \([1-9].*192\.168\.1\.2:\d+ +-> 203\.0\.113\.2:9000.*HOSTS.*192\.168\.1\.2 +[1-9]`, func() {
		calls.TryGo(func() error { _, err := call.Run(t.Context()); return err })
		pause()
	})
	must(t, calls.Wait())

	must(t, daemon.Stop())
	await(`NO ANSWER`, pause)
	tmux("send-keys", "q")
	await(`exit 0\nweir: no daemon is listening(?s:.*)exit 1`, pause)
}

package e2e_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestAStartWaitsForTheDaemonThatIsStopping(t *testing.T) {
	t.Parallel()
	for name, wayIn := range map[string]string{"attached": "interface = 'wan'\n", "routes": "routes = ['" + lab.ServerNet4 + "']\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := labtest.Up(t)
			config := wayIn + "upload = '80kbit'\n[[class]]\nname = 'stream'\nrate = '8kbit'\nbucket = '1MB'\nmatch = [{ proto = 'udp' }]"
			old := labtest.StartWeir(t, l, l.Router, config)
			// A stop spends its whole second on this backlog.
			labtest.Send(t, uploadBriefly(l, streamPort, traffic.Burst(0, 50, 1000)))
			must(t, old.Signal(syscall.SIGTERM))
			must(t, old.Await(func() error {
				if _, err := old.Ask("status"); err == nil {
					return errors.New("it still shapes")
				}
				return nil
			}))
			labtest.StartWeir(t, l, l.Router, config)
			must(t, old.Wait())
		})
	}
}

func TestRoutesKeepTheirSocketWhenAnotherDaemonGetsTheirDevicesName(t *testing.T) {
	t.Parallel()
	l, weir := labtest.Up(t), labtest.Binary(t)
	start := func(prefix string) {
		daemon, err := l.Start(l.Router, weir, "run", "--route", prefix, "--upload", "1mbit")
		must(t, err)
		t.Cleanup(func() { must(t, daemon.Stop()) })
		awaitLogged(t, &lab.Daemon{Process: daemon}, "msg=shaping")
	}
	start("203.0.113.0/25")
	// The device comes back under another name, as a bridge has its own meanwhile.
	labtest.Shell(t, l.Router, `until ip link delete weir0; ip link add weir0 type bridge; do :; done
		timeout 10 sh -c 'until ip route get 203.0.113.2 | grep -q weir1; do sleep 0.05; done'; ip link delete weir0`)
	start("203.0.113.128/25")
}

package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func rewrite(t *testing.T, daemon *lab.Daemon, text string) {
	t.Helper()
	must(t, os.WriteFile(daemon.Config, []byte(text), 0o600))
}

func uploadOf(rate string) string { return "interface = 'wan'\nupload = '" + rate + "'\n" }

func awaitUpload(t *testing.T, daemon *lab.Daemon, bps int64) {
	t.Helper()
	must(t, daemon.Await(func() error {
		if rate := labtest.Status(t, daemon).Upload.RateBPS; rate != bps {
			return fmt.Errorf("the rate is %d, not %d", rate, bps)
		}
		return nil
	}))
}

func TestAHundredReloadsLoseAndReorderNothing(t *testing.T) {
	class := func(name, keys string) string {
		return fmt.Sprintf("[[class]]\nname = '%s'\nmatch = [{ port = %d }]\n%s\n", name, streamPort, keys)
	}
	// All are slower than the stream, and have room for the whole of it.
	growing := []string{
		uploadOf("10mbit") + class("stream", "rate = '300kbit'\nbucket = '10MB'"),
		uploadOf("20mbit") + class("stream", "rate = '500kbit'\nbucket = '5MB'\noverflow = 'drop-oldest'"),
		uploadOf("10mbit") + class("other", "rate = '4%'\nbucket = '8MB'\nqueue = 'calls'"),
		uploadOf("10mbit") + class("stream", "rate = '1mbit'\nper_host = { key = 'local', rate = '400kbit', bucket = '5MB' }"),
	}
	// Once all has arrived, the class also shrinks and goes.
	shrinking := append([]string{uploadOf("10mbit") + class("stream", "rate = '300kbit'\nbucket = '2packets'"), uploadOf("500kbit")}, growing...)
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, growing[0])
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Constant(20*traffic.Mbit, time.Second, 1000))
	stream.Linger = 3 * time.Second
	arrived := sendInBackground(t, stream)
	must(t, daemon.Await(func() error {
		if labtest.Status(t, daemon).Upload.Class("stream").QueuedPackets < 100 {
			return errors.New("no backlog")
		}
		return nil
	}))

	reload := func(text string) {
		rewrite(t, daemon, text)
		_, err := daemon.Ask("reload")
		must(t, err)
	}
	for i := range 48 {
		reload(growing[i%len(growing)])
	}
	must(t, daemon.Await(func() error {
		flows, err := daemon.Ask("flows", "--json", "--port", fmt.Sprint(streamPort))
		if err == nil && !strings.Contains(flows, fmt.Sprintf(`"packets": %d,`, len(stream.Schedule))) {
			err = errors.New("not all has arrived: " + flows)
		}
		return err
	}))
	for i := range 52 {
		reload(shrinking[i%len(shrinking)])
	}
	if queued := labtest.Status(t, daemon).Upload.Class("stream").QueuedPackets; queued < 100 {
		t.Errorf("only %d packets still wait, so the reloads met no backlog", queued)
	}
	reload(uploadOf("50mbit"))
	if trace := arrived(); trace.Lost() > 0 || trace.Arrivals.Reordered() > 0 {
		t.Errorf("%d lost, %d out of order", trace.Lost(), trace.Arrivals.Reordered())
	}
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, uploadOf("10mbit"))
	for text, cause := range map[string]string{
		uploadOf("5"):                              "weir.toml:2",
		"interface = 'lan'\nupload = '5mbit'":      "interface cannot change",
		uploadOf("5mbit") + "download = '100mbit'": "whether download is shaped",
	} {
		rewrite(t, daemon, text)
		_, err := daemon.Ask("reload")
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", text, err)
		}
		awaitUpload(t, daemon, 10e6)
	}
	rewrite(t, daemon, uploadOf("5mbit"))
	must(t, daemon.Signal(syscall.SIGHUP))
	awaitUpload(t, daemon, 5e6)
}

func TestAReloadOnTrialIsUndoneUnlessConfirmed(t *testing.T) {
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, uploadOf("10mbit"))
	try := func(rate, lasting string) {
		rewrite(t, daemon, uploadOf(rate))
		_, err := daemon.Ask("reload", "--revert-after", lasting)
		must(t, err)
	}
	try("2kbit", "1h")
	awaitUpload(t, daemon, 2e3)
	try("3kbit", "100ms")
	awaitUpload(t, daemon, 10e6)
	if _, err := daemon.Ask("confirm"); err == nil {
		t.Error("a reload that was undone could be confirmed")
	}

	try("4mbit", "1h")
	_, err := daemon.Ask("confirm")
	must(t, err)
	try("5kbit", "100ms")
	awaitUpload(t, daemon, 4e6)
}

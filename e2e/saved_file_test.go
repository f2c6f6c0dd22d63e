package e2e_test

import (
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/lab/labtest"
)

func TestReloadRefusesAnEmptyFileAndNamesWhatAFlagHides(t *testing.T) {
	const name = "تماس\u200cها"
	const class = "[[Class]]\rName\u00a0= “" + name + "”\rrate = '１mbit'\rmatch = { port = 9 }\r"
	l := labtest.Up(t)
	daemon := labtest.StartWeir(t, l, l.Router, class, "--interface", "wan", "--upload", "10mbit")

	rewrite(t, daemon, "")
	if _, err := daemon.Ask("reload"); err == nil || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("an empty file gave %v", err)
	}
	if text, err := daemon.Ask("status"); err != nil || !strings.Contains(text, "\n"+name+" ") {
		t.Errorf("the class is gone: %v\n%s", err, text)
	}

	rewrite(t, daemon, uploadOf("5mbit")+class)
	text, err := daemon.Ask("reload")
	if must(t, err); !strings.Contains(text, "upload on line 2 has no effect, as --upload wins") || strings.Contains(text, "--interface") {
		t.Errorf("the reload said %q", text)
	}
	awaitUpload(t, daemon, 10e6)
}

package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	monitoringDir = "../packaging/monitoring/"
	// Both are on the loopback device of the lab's router.
	metricsAddress, prometheusAddress = "127.0.0.1:9477", "127.0.0.1:9090"
)

func TestAlertsFireWhenTroubleLasts(t *testing.T) {
	labtest.Need(t, "promtool")
	for _, args := range [][]string{{"check", "rules", monitoringDir + "alerts.yml"}, {"test", "rules", monitoringDir + "alerts_test.yml"}} {
		if output, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

// prometheus is a real server that scrapes the daemon on the router.
type prometheus struct {
	*lab.Process
	t    *testing.T
	host lab.Host
}

func startPrometheus(t *testing.T, l *lab.Lab) prometheus {
	t.Helper()
	config := filepath.Join(l.Dir, "prometheus.yml")
	must(t, os.WriteFile(config, fmt.Appendf(nil,
		"scrape_configs: [{job_name: weir, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]", metricsAddress), 0o600))
	process, err := l.Start(l.Router, "prometheus", "--config.file", config,
		"--storage.tsdb.path", filepath.Join(l.Dir, "tsdb"), "--web.listen-address", prometheusAddress)
	must(t, err)
	t.Cleanup(func() { must(t, process.Stop()) })
	return prometheus{process, t, l.Router}
}

// series returns how many series an expression yields.
func (p prometheus) series(expression string) (int, error) {
	text, err := p.host.Run("promtool", "query", "instant", "--format=json", "http://"+prometheusAddress, expression)
	if err != nil {
		return 0, err
	}
	var result []json.RawMessage
	err = json.Unmarshal([]byte(text), &result)
	return len(result), err
}

// await waits until an expression yields something.
func (p prometheus) await(expression string) {
	p.t.Helper()
	must(p.t, p.Await(func() error {
		count, err := p.series(expression)
		if err == nil && count == 0 {
			err = fmt.Errorf("%s yields nothing", expression)
		}
		return err
	}))
}

// dashboardExpressions returns the panels' queries as Grafana would send them.
func dashboardExpressions(t *testing.T) (expressions []string) {
	t.Helper()
	text, err := os.ReadFile(monitoringDir + "dashboard.json")
	must(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal(text, &dashboard))
	variables := strings.NewReplacer("$instance", metricsAddress, "$direction", "upload", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			expressions = append(expressions, variables.Replace(target.Expr))
		}
	}
	return expressions
}

func alertExpressions(t *testing.T) (expressions []string) {
	t.Helper()
	text, err := os.ReadFile(monitoringDir + "alerts.yml")
	must(t, err)
	for _, match := range regexp.MustCompile(`expr: (.*)`).FindAllStringSubmatch(string(text), -1) {
		expressions = append(expressions, match[1])
	}
	return expressions
}

func TestPrometheusScrapesTheDaemonAndAnswersTheDashboardAndAlerts(t *testing.T) {
	labtest.Need(t, "prometheus", "promtool", "curl")
	t.Parallel()
	l := labtest.Up(t)
	// The class is in packets, and the built-in ones are in bits, so every metric appears.
	labtest.StartWeir(t, l, l.Router, fmt.Sprintf("%smetrics = %q\n[[class]]\nname = 'видео'\nmatch = [{ port = %d }]\n"+
		"rate = '2pps'\nbucket = '2packets'", routesToServer, metricsAddress, streamPort))
	server := startPrometheus(t, l)
	stream := traffic.Upload(l, lab.Server4, streamPort, traffic.Burst(0, 10, 500))
	stream.Linger = time.Second
	labtest.Send(t, stream)

	// Of a burst of ten, one leaves at once and two wait, for half a second and a whole one.
	server.await(`weir_sent_bytes_total{direction="upload",class="видео"} == 3 * 500`)
	server.await(`weir_dropped_packets_total{class="видео",cause="overflow"} == 7`)
	server.await(`weir_delay_seconds_count{class="видео"} == 3`)
	server.await(`weir_delay_seconds_bucket{class="видео",le="0.262144"} == 1`)
	server.await(`weir_delay_seconds_sum{class="видео"} > 1 < 3`)
	server.await(`weir_class_rate_packets_per_second{class="видео"} == 2`)
	server.await(`weir_link_rate_bytes_per_second == 100e6 / 8`)
	server.await(`weir_timer_lateness_seconds_count > 0`)
	server.await(`weir_loop_busy_seconds_total > 0`)
	server.await(`count_over_time(weir_build_info[1m]) >= 2`) // a rate needs two samples
	labtest.Shell(t, l.Router, "page=$(curl -fsS --noproxy '*' http://"+metricsAddress+`/metrics); printf '%s\n' "$page" | promtool check metrics`)

	panels, alerts := dashboardExpressions(t), alertExpressions(t)
	if len(panels) == 0 || len(alerts) == 0 {
		t.Fatalf("found %d queries and %d alerts", len(panels), len(alerts))
	}
	// Without its threshold an expression yields something even while all is well.
	threshold := regexp.MustCompile(` (>|==) [0-9.]+$`)
	// One side of an "or" would hide a wrong name on the other.
	selector := regexp.MustCompile(`\b(weir|process)_\w+(\{.*?\})?`)
	for _, expression := range append(panels, alerts...) {
		for _, part := range append(selector.FindAllString(expression, -1), threshold.ReplaceAllString(expression, "")) {
			if count, err := server.series(part); err != nil || count == 0 {
				t.Errorf("%s yields %d series: %v", part, count, err)
			}
		}
	}
}

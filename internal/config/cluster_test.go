package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-shaper/weir/internal/config"
)

func loadCluster(t *testing.T, table, clusterRate string) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.toml")
	text := fmt.Sprintf("upload = '1gbit'\ndownload = '1gbit'\n%s\n[[class]]\nname = 'a'\nrate = '50%%'\ncluster_rate = %s\n", table, clusterRate)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Source{Path: path}.Load()
}

const clusterTable = "[cluster]\nname = 'edge'\ngateways = 4\n"

func TestEachDirectionFallsBackToAnEvenShare(t *testing.T) {
	cfg, err := loadCluster(t, clusterTable+"url = 'rediss://me:sesame@192.0.2.1/2'", "{ upload = '100mbit', download = '200mbit' }")
	if err != nil {
		t.Fatal(err)
	}
	if up, down := cfg.Upload.Schedule.Classes[0].Limit.PerSecond(), cfg.Download.Schedule.Classes[0].Limit.PerSecond(); up != 25e6 || down != 50e6 {
		t.Errorf("got %v and %v, want 25 and 50 Mbit/s", up, down)
	}
	if text := cfg.Describe() + fmt.Sprintf("%+v %#[1]v", *cfg.Cluster); strings.Contains(text, "sesame") || !strings.Contains(text, "rediss://192.0.2.1/2") {
		t.Errorf("want the server without its password:\n%s", text)
	}
}

func TestFaultsOfAClusterAreNamedWithoutThePassword(t *testing.T) {
	const valid = clusterTable + "url = 'redis://192.0.2.1'"
	for _, c := range []struct{ table, rate, want string }{
		{"", "'1mbit'", "add a [cluster] table"},
		{clusterTable, "'1mbit'", "has no url"},
		{valid, "'10%'", "not in bits"},
		{valid, "'2kbit'", "less than 1kbit"},
		{valid, "{ upload = '1mbit' }", "no value for download"},
		{"[cluster]\ngateways = 0", "'1mbit'", "number of gateways"},
		{clusterTable + "url = 'redis://:sesame%zz@192.0.2.1'", "'1mbit'", "not a Redis URL"},
		{clusterTable + "url = 'redis://sesame:1#x@192.0.2.1'", "'1mbit'", "not a Redis URL"},
		{clusterTable + "url = 'unix://:1/sesame@/run/redis'", "'1mbit'", "not a Redis URL"},
		{clusterTable + "url = 'http://:sesame@192.0.2.1'", "'1mbit'", "not a Redis URL"},
		{clusterTable + "url = redis://:sesame@192.0.2.1", "'1mbit'", "not valid TOML"},
		{"[cluster]\nname = 'redis://:sesame@192.0.2.1'", "'1mbit'", "takes no URL"},
		{"cluster = 'redis://:sesame@192.0.2.1'", "'1mbit'", "takes tables"},
	} {
		if _, err := loadCluster(t, c.table, c.rate); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q and no password", c.table, err, c.want)
		}
	}
}

func TestWorstDelayIsAtTheClusterShareWhereThatIsLess(t *testing.T) {
	// A quarter of 32 Mbit/s is 1 MB/s. The worst is 100 kB, less 20 bytes, and a full packet.
	cfg, err := loadCluster(t, clusterTable+"url = ' redis://192.0.2.1 '", "'32mbit'\nbucket = '100kB'")
	if err != nil {
		t.Fatal(err)
	}
	if text := cfg.Describe(); !strings.Contains(text, "drains in 100ms") || !strings.Contains(text, "101.48ms (100.18ms in 200-byte packets) at an even cluster share") {
		t.Errorf("got\n%s", text)
	}
}

package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/shaper"
)

const password = "open-sesame"

var testLimit = config.ClusterLimit{Class: "tenant", Direction: "upload", Rate: shaper.BitsPerSecond(1e9)}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeAt(t *testing.T, url string, dialer *net.Dialer) *store {
	t.Helper()
	server, err := config.ParseRedisURL(url)
	must(t, err)
	s := newStore(server, "edge", dialer)
	t.Cleanup(s.disconnect)
	return s
}

// startRedis returns the URL of a new server's socket, once that answers.
func startRedis(t *testing.T, args ...string) string {
	t.Helper()
	labtest.Need(t, "redis-server")
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	server := exec.Command("redis-server", append([]string{"--port", "0", "--bind", "127.0.0.1", "--unixsocket", socket, "--save", "", "--dir", dir, "--requirepass", password}, args...)...)
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("unix", socket)
		if err == nil || time.Now().After(deadline) {
			must(t, err)
			must(t, conn.Close())
			return "unix://:" + password + "@" + socket
		}
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// trustedCertificate writes a certificate for 127.0.0.1 and its key, and has this process trust it.
func trustedCertificate(t *testing.T) (path string) {
	t.Helper()
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	must(t, err)
	path = filepath.Join(t.TempDir(), "redis.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(path, text, 0o600))
	t.Setenv("SSL_CERT_FILE", path)
	return path
}

func TestEachKindOfURLReachesRedisAndLeavingFreesTheShare(t *testing.T) {
	plain, secure, certificate := freePort(t), freePort(t), trustedCertificate(t)
	socket := startRedis(t, "--port", plain, "--tls-port", secure, "--tls-cert-file", certificate, "--tls-key-file", certificate, "--tls-auth-clients", "no")
	var announced []string
	dialer := announcingDialer(func(_ uint16, remote netip.AddrPort) { announced = append(announced, fmt.Sprint(remote.Port())) })
	for _, url := range []string{"redis://:" + password + "@127.0.0.1:" + plain, "rediss://default:" + password + "@127.0.0.1:" + secure, socket} {
		s := storeAt(t, url, dialer)
		must(t, s.connect(t.Context()))
		grants, err := s.renew(t.Context(), []request{{limit: testLimit, expected: 1, want: 1e9, using: 5e8, held: 5e8}})
		must(t, err)
		if g := grants[0]; g.gateways != 1 || g.limit != 1e9 || g.share < 5e8 {
			t.Errorf("%s: got %+v, want one gateway that keeps what it uses", url, g)
		}
		s.leave([]config.ClusterLimit{testLimit})
	}
	if got := strings.Join(announced, " "); got != plain+" "+secure {
		t.Errorf("announced ports %s, want %s and %s", got, plain, secure)
	}
}

func TestServerThatRepeatsThePasswordIsNotQuoted(t *testing.T) {
	url := startRedis(t, "--rename-command", "HELLO", "", "--rename-command", "AUTH", "")
	if err := storeAt(t, url, &net.Dialer{}).connect(t.Context()); err == nil || strings.Contains(err.Error(), password) {
		t.Errorf("got %v, want an error without the password", err)
	}
}

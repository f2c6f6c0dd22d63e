package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	defaultDirectory = "/run/weir"
	socketSuffix     = ".sock"
)

// DefaultPath returns the socket of the daemon with this name in the caller's
// network namespace.
func DefaultPath(name string) (string, error) {
	prefix, err := namespacePrefix()
	if err != nil {
		return "", err
	}
	return filepath.Join(defaultDirectory, prefix+url.PathEscape(name)+socketSuffix), nil
}

// namespacePrefix starts the socket names of one network namespace, as all
// namespaces share /run.
func namespacePrefix() (string, error) {
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/thread-self/ns/net", &namespace); err != nil {
		return "", fmt.Errorf("cannot identify the network namespace: %w; mount /proc, or give --socket", err)
	}
	return fmt.Sprintf("net%d-", namespace.Ino), nil
}

// findDaemon returns the socket in directory of the only live daemon in the
// caller's network namespace.
func findDaemon(directory string) (string, error) {
	prefix, err := namespacePrefix()
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", unreachable(directory, err)
	}
	var live []string
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(path, socketSuffix) && !isAbandoned(path) {
			live = append(live, path)
		}
	}
	switch len(live) {
	case 0:
		return "", errors.New(`no daemon is running in this network namespace; start one with "weir run", or name its socket with --socket`)
	case 1:
		return live[0], nil
	}
	return "", fmt.Errorf("%d daemons are running; choose one: --socket %s", len(live), strings.Join(live, " or --socket "))
}

// socketAddress keeps a path from being taken for an abstract address, which
// would have no permissions.
func socketAddress(path string) (string, error) {
	if strings.HasPrefix(path, "@") {
		path = "./" + path
	}
	if longest := len(unix.RawSockaddrUnix{}.Path) - 1; len(path) > longest {
		return "", fmt.Errorf("the socket path %s is longer than Linux's limit of %d bytes; give a shorter one with --socket", path, longest)
	}
	return path, nil
}

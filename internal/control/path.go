package control

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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

// listSockets returns the default sockets in directory that belong to the
// caller's network namespace.
func listSockets(directory string) (paths []string, err error) {
	prefix, err := namespacePrefix()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreachable(directory, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.Type() == fs.ModeSocket && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, socketSuffix) {
			paths = append(paths, filepath.Join(directory, name))
		}
	}
	return paths, nil
}

// Cleanup removes the default sockets that killed daemons left in the caller's
// network namespace.
func Cleanup() error { return removeAbandoned(defaultDirectory) }

func removeAbandoned(directory string) error {
	paths, err := listSockets(directory)
	for _, path := range paths {
		if !isAbandoned(path) {
			continue
		}
		if failed := os.Remove(path); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// findDaemon returns the socket in directory of the only live daemon in the
// caller's network namespace.
func findDaemon(directory string) (string, error) {
	paths, err := listSockets(directory)
	if err != nil {
		return "", err
	}
	live := slices.DeleteFunc(paths, isAbandoned)
	switch len(live) {
	case 0:
		return "", errors.New(`no daemon is running in this network namespace; start one with "weir run", or name its socket with --socket`)
	case 1:
		return live[0], nil
	}
	return "", fmt.Errorf("%d daemons are running; choose one with --instance NAME, or with --socket %s", len(live), strings.Join(live, " or --socket "))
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

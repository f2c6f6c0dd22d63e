package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// listenPrivately creates a socket at path that only its owner can open.
func listenPrivately(path string) (net.Listener, error) {
	path, err := socketAddress(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	config := net.ListenConfig{Control: restrictToOwner}
	return config.Listen(context.Background(), "unix", path)
}

// restrictToOwner runs before bind, which on Linux gives the file the mode of
// the socket. So the file is never open to others, whatever the umask.
func restrictToOwner(_, _ string, conn syscall.RawConn) error {
	var chmodErr error
	err := conn.Control(func(fd uintptr) { chmodErr = unix.Fchmod(int(fd), 0o600) })
	return errors.Join(err, chmodErr)
}

// removeStale clears the socket of a killed daemon, and nothing else.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket; give another path with --socket", path)
	case !isAbandoned(path):
		return fmt.Errorf("%s is in use; stop the daemon that has it, or give another path with --socket", path)
	}
	return os.Remove(path)
}

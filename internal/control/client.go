package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// FetchStatus asks the daemon at path for its status. An empty path means the
// only daemon in the caller's network namespace.
func FetchStatus(path string) (Status, error) {
	return ask[Status](path, request{Command: statusCommand})
}

func ask[Result any](path string, question request) (result Result, err error) {
	if path == "" {
		if path, err = findDaemon(defaultDirectory); err != nil {
			return result, err
		}
	}
	if path, err = socketAddress(path); err != nil {
		return result, err
	}
	conn, err := dial(path)
	if err != nil {
		return result, unreachable(path, err)
	}
	defer conn.Close()

	var answer response[Result]
	if err := exchange(conn, question, &answer); err != nil {
		return result, unreachable(path, err)
	}
	if answer.Error != "" {
		return result, errors.New(answer.Error)
	}
	return answer.Result, nil
}

func exchange(conn net.Conn, question request, answer any) error {
	if err := conn.SetDeadline(time.Now().Add(exchangeTimeout)); err != nil {
		return err
	}
	if err := json.NewEncoder(conn).Encode(question); err != nil {
		return err
	}
	return json.NewDecoder(conn).Decode(answer)
}

func dial(path string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: exchangeTimeout}
	return dialer.DialContext(context.Background(), "unix", path)
}

// isAbandoned reports whether it is certain that nothing listens at path.
func isAbandoned(path string) bool {
	conn, err := dial(path)
	if err == nil {
		conn.Close()
	}
	return meansNoListener(err)
}

func meansNoListener(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}

// unreachable explains why the daemon at path gave no answer.
func unreachable(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("only root may use %s; run this with sudo", path)
	case meansNoListener(err):
		return fmt.Errorf(`no daemon is listening at %s; start one with "weir run", or correct --socket`, path)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the daemon at %s gave no answer in %v; see whether its process is stopped", path, exchangeTimeout)
	}
	return fmt.Errorf("no answer from a daemon at %s: %w", path, err)
}

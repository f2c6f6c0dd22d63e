package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// FetchStatus asks the daemon at path for its status. An empty path means the
// only daemon in the caller's network namespace.
func FetchStatus(path string) (Status, error) {
	return ask[Status](path, request{Command: statusCommand})
}

// FetchFlows asks the daemon at path for the flows that a filter selects.
func FetchFlows(path string, filter FlowFilter) (flows Flows, err error) {
	err = converse(path, request{Command: flowsCommand}, func(in io.Reader) (err error) {
		flows, err = readFlows(in, &filter)
		return err
	})
	return flows, err
}

func ask[Result any](path string, question request) (Result, error) {
	var answer response[Result]
	err := converse(path, question, func(in io.Reader) error { return json.NewDecoder(in).Decode(&answer) })
	switch {
	case err != nil:
	case answer.BadConfig != nil:
		err = answer.BadConfig
	case answer.Error != "":
		err = errors.New(answer.Error)
	}
	return answer.Result, err
}

// converse sends a request, and has its answer read.
func converse(path string, question request, read func(io.Reader) error) (err error) {
	if path == "" {
		if path, err = findDaemon(defaultDirectory); err != nil {
			return err
		}
	}
	if path, err = socketAddress(path); err != nil {
		return err
	}
	conn, err := dial(path)
	if err != nil {
		return unreachable(path, err)
	}
	defer conn.Close()

	if err := json.NewEncoder(patientConn{conn}).Encode(question); err != nil {
		return unreachable(path, err)
	}
	if err := read(patientConn{conn}); err != nil {
		return unreachable(path, err)
	}
	return nil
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
	case errors.Is(err, errBusy):
		return err
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("only root may use %s; run this with sudo", path)
	case meansNoListener(err):
		return fmt.Errorf(`no daemon is listening at %s; start one with "weir run", or correct --socket`, path)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the daemon at %s gave no answer in %v; see whether its process is stopped", path, exchangeTimeout)
	}
	return fmt.Errorf("no answer from a daemon at %s: %w", path, err)
}

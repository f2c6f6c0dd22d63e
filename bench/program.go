package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/weir-shaper/weir/internal/lab"
)

// runProgram runs a program on a host until it ends, or the context does.
func runProgram(ctx context.Context, host lab.Host, program string, args ...string) (output, log string, err error) {
	cmd := host.Command(program, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return "", "", err
	}
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() }) // it may have ended already
	defer stop()
	if err := cmd.Wait(); err != nil {
		return "", "", fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), stderr.String(), nil
}

// serve starts a program on the server, and waits until it has opened a UDP port.
func serve(l *lab.Lab, port uint16, program string, args ...string) (*lab.Process, error) {
	process, err := l.Start(l.Server, program, args...)
	if err != nil {
		return nil, err
	}
	return process, process.Await(func() error {
		sockets, err := l.Server.Run("ss", "-Hlun", fmt.Sprintf("sport = :%d", port))
		if err == nil && sockets == "" {
			err = errors.New(program + " does not listen")
		}
		return err
	})
}

package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// acceptPause keeps a lack of descriptors from becoming a busy loop.
const acceptPause = 100 * time.Millisecond

// Server answers requests on the control socket.
type Server struct {
	listener net.Listener
	status   func() Status
	cancel   context.CancelFunc
	serving  sync.WaitGroup
}

// Listen serves at path until Close. It replaces the socket of a killed
// daemon, but no live socket and no other file. Several goroutines may call
// status at once.
func Listen(path string, status func() Status) (*Server, error) {
	listener, err := listenPrivately(path)
	if err != nil {
		return nil, fmt.Errorf("cannot create the control socket: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, status: status, cancel: cancel}
	s.serving.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close removes the socket, cuts off clients, and waits for calls of the
// status function to return.
func (s *Server) Close() error {
	s.cancel()
	err := s.listener.Close()
	s.serving.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		if err == nil {
			s.serving.Go(func() { s.serve(ctx, conn) })
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(acceptPause):
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	var answer response[any]
	var err error
	if answer.Result, err = s.answer(conn); err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(answer) // a client that has gone cannot be told
}

func (s *Server) answer(client io.Reader) (any, error) {
	var question request
	if err := json.NewDecoder(io.LimitReader(client, maxRequestBytes)).Decode(&question); err != nil {
		return nil, fmt.Errorf("a request is one JSON object of %d bytes at most: %w", maxRequestBytes, err)
	}
	if question.Command == statusCommand {
		return s.status(), nil
	}
	return nil, fmt.Errorf("the daemon does not know the request %q; restart it, so that it is the same version as this command", question.Command)
}

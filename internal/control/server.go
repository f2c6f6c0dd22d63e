package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// acceptPause keeps a lack of descriptors from becoming a busy loop.
	acceptPause = 100 * time.Millisecond
	// maxClients bounds the memory that stalled clients hold. Further ones wait
	// in the kernel until one of those has timed out.
	maxClients = 128
	// maxListings keeps places for requests with short answers, which a client
	// that does not read cannot hold up. Further listings are refused.
	maxListings = 64
)

// Answers is what a daemon tells its clients. Several goroutines may ask at once.
type Answers struct {
	Status func() Status
	Flows  iter.Seq[FlowBatch]
	// Reload and Confirm return what they did, in words.
	Reload  func(revertAfter time.Duration) (string, error)
	Confirm func() (string, error)
}

// Server answers requests on the control socket.
type Server struct {
	listener net.Listener
	answers  Answers
	cancel   context.CancelFunc
	serving  sync.WaitGroup
	words    describerCache
	listings atomic.Int32 // under way
}

// Listen serves at path until Close. It replaces the socket of a killed
// daemon, but no live socket and no other file.
func Listen(path string, answers Answers) (*Server, error) {
	listener, err := listenPrivately(path)
	if err != nil {
		return nil, fmt.Errorf("cannot create the control socket: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, answers: answers, cancel: cancel}
	s.serving.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close removes the socket, cuts off clients, and waits for the answers under
// way to end.
func (s *Server) Close() error {
	s.cancel()
	err := s.listener.Close()
	s.serving.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	var clients errgroup.Group
	clients.SetLimit(maxClients)
	defer func() { _ = clients.Wait() }() // a client that has gone cannot be told
	for {
		conn, err := s.listener.Accept()
		if err == nil {
			clients.Go(func() error { return s.serve(ctx, conn) })
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(acceptPause):
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	return s.answer(patientConn{conn})
}

func (s *Server) answer(conn io.ReadWriter) error {
	out := json.NewEncoder(conn)
	refuse := func(format string, args ...any) error {
		return out.Encode(response[any]{Error: fmt.Sprintf(format, args...)})
	}
	var question request
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&question); err != nil {
		return refuse("a request is one JSON object of %d bytes at most: %v", maxRequestBytes, err)
	}
	switch question.Command {
	case statusCommand:
		return out.Encode(response[Status]{Result: s.answers.Status()})
	case flowsCommand:
		defer s.listings.Add(-1)
		if s.listings.Add(1) > maxListings {
			return refuseFlows(conn)
		}
		return writeFlows(conn, s.answers.Flows, &s.words)
	case reloadCommand:
		return out.Encode(outcome(s.answers.Reload(question.RevertAfter)))
	case confirmCommand:
		return out.Encode(outcome(s.answers.Confirm()))
	}
	return refuse("the daemon does not know the request %q; restart it, so that it is the same version as this command", question.Command)
}

package cluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weir-shaper/weir/internal/config"
)

//go:embed allocate.lua
var allocate string

const serverClock = "local time = redis.call('TIME'); local now = time[1] * 1000 + time[2] / 1000"

// go-redis would write the server's errors, which may repeat a password, to standard error.
var silenceClient = sync.OnceFunc(logging.Disable)

// store is one gateway's connection to Redis. It is not safe for concurrent use.
type store struct {
	options  *redis.Options
	name, id string
	script   *redis.Script
	serial   int64
	client   *redis.Client // nil while there is no connection
}

// newScript joins the allocation to a line of Lua that defines now.
func newScript(clock string) *redis.Script {
	return redis.NewScript(fmt.Sprintf("%s; local lease, silence, recovery = %d, %d, %d; %s",
		clock, leaseTime.Milliseconds(), silence.Milliseconds(), recoveryTime.Milliseconds(), allocate))
}

func newStore(server config.RedisURL, name string, dialer *net.Dialer) *store {
	silenceClient()
	options, _ := redis.ParseURL(server.WithPassword()) // a RedisURL is valid
	// A renewal that failed is out of date, so nothing is tried twice.
	options.MaxRetries, options.DialerRetries, options.PoolSize, options.MinIdleConns = -1, 1, 1, 0
	options.PipelinePoolSize = -1 // one connection does all
	options.ContextTimeoutEnabled, options.DisableIdentity, options.Protocol = true, true, 2
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if options.Dialer = dialer.DialContext; options.TLSConfig != nil {
		options.Dialer = (&tls.Dialer{NetDialer: dialer, Config: options.TLSConfig}).DialContext
	}
	return &store{options: options, name: name, id: rand.Text(), script: newScript(serverClock)}
}

// connect does nothing if there is a connection.
func (s *store) connect(ctx context.Context) error {
	if s.client != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	options := *s.options
	s.client = redis.NewClient(&options)
	return s.check(s.script.Load(ctx, s.client).Err())
}

// check gives up the connection after an error, and returns the error without
// the password. A new client dials at once, where the old one's pool would back off.
func (s *store) check(err error) error {
	if err == nil {
		return nil
	}
	s.disconnect()
	text, _, _ := strings.Cut(err.Error(), ", with args") // Redis repeats a command that it does not know
	if s.options.Password != "" {
		text = strings.ReplaceAll(text, s.options.Password, "***")
	}
	return errors.New(text)
}

func (s *store) disconnect() {
	if s.client != nil {
		_ = s.client.Close() // nothing waits to be written
		s.client = nil
	}
}

// keys names a limit's pool and its members.
func (s *store) keys(limit config.ClusterLimit) []string {
	pool := fmt.Sprintf("weir:{%q:%q:%s}", s.name, limit.Class, limit.Direction)
	return []string{pool, pool + ":members"}
}

// renew makes all requests in one round trip. It needs a connection.
func (s *store) renew(ctx context.Context, requests []request) ([]grant, error) {
	// A stop lets the renewal finish, so that there is a connection to leave through.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime)
	defer cancel()
	s.serial++
	pipeline, answers := s.client.Pipeline(), make([]*redis.Cmd, len(requests))
	for i, r := range requests {
		answers[i] = s.script.EvalSha(ctx, pipeline, s.keys(r.limit), s.id, s.serial, r.limit.Rate.PerSecond(), r.expected, r.want, r.using, r.held)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, s.check(err)
	}
	grants := make([]grant, len(requests))
	for i, answer := range answers {
		numbers, err := answer.Int64Slice()
		if err != nil || len(numbers) != 3 || numbers[1] <= 0 {
			return nil, s.check(errors.New("the server's answer is no lease; see that it is Redis or Valkey"))
		}
		grants[i] = grant{float64(numbers[0]), float64(numbers[1]), int(numbers[2])}
	}
	return grants, nil
}

// leave frees this gateway's shares, if the server is there, and disconnects.
func (s *store) leave(limits []config.ClusterLimit) {
	if s.client == nil {
		return
	}
	defer s.disconnect()
	ctx, cancel := context.WithTimeout(context.Background(), leaseTime)
	defer cancel()
	pipeline := s.client.Pipeline()
	for _, limit := range limits {
		pipeline.HDel(ctx, s.keys(limit)[1], s.id)
	}
	_, _ = pipeline.Exec(ctx) // if this fails, the leases expire
}

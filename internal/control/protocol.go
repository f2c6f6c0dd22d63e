package control

import (
	"net"
	"time"

	"github.com/weir-shaper/weir/internal/config"
)

// A connection carries one JSON request and one JSON response. Flows come as
// pages instead (listing.go). The timeout is for each step, so a long list may
// take longer.
const (
	maxRequestBytes = 4096
	exchangeTimeout = 5 * time.Second
)

const (
	statusCommand  = "status"
	flowsCommand   = "flows"
	reloadCommand  = "reload"
	confirmCommand = "confirm"
)

type request struct {
	Command     string        `json:"command"`
	RevertAfter time.Duration `json:"revert_after_ns,omitempty"`
}

type response[Result any] struct {
	Error string `json:"error,omitempty"`
	// BadConfig is the error's parts, if it is one in the configuration.
	BadConfig *config.Error `json:"bad_config,omitempty"`
	Result    Result        `json:"result,omitempty"`
}

// patientConn gives each read and write exchangeTimeout.
type patientConn struct{ net.Conn }

func (c patientConn) Read(b []byte) (int, error) { return c.inTime(c.Conn.Read, b) }

func (c patientConn) Write(b []byte) (int, error) { return c.inTime(c.Conn.Write, b) }

func (c patientConn) inTime(transfer func([]byte) (int, error), b []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(exchangeTimeout)); err != nil {
		return 0, err
	}
	return transfer(b)
}

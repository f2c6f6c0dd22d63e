package control

import "time"

// A connection carries one JSON request and one JSON response.
const (
	maxRequestBytes = 4096
	exchangeTimeout = 5 * time.Second
)

const statusCommand = "status"

type request struct {
	Command string `json:"command"`
}

type response[Result any] struct {
	Error  string `json:"error,omitempty"`
	Result Result `json:"result,omitempty"`
}

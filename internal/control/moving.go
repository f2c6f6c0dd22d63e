package control

import (
	"net/netip"

	"github.com/weir-shaper/weir/internal/plain"
)

// NoReflector is the kind of the warning that a moving link cannot be measured.
const NoReflector = "no_reflector"

// Reflectors is what the hosts that are pinged have told.
type Reflectors []Reflector

// Reflector is one host that is pinged to find the rate of a moving link.
type Reflector struct {
	Address   netip.Addr `json:"address"`
	Answering bool       `json:"answering"`
	// DelayUS is the latest round trip, and IdleDelayUS that of the empty link.
	DelayUS     int64 `json:"delay_us"`
	IdleDelayUS int64 `json:"idle_delay_us"`
	// Timestamps says that its replies tell upload from download.
	Timestamps bool `json:"timestamps"`
	// Error is why the latest probe could not be sent, if it could not.
	Error string `json:"error,omitempty"`
}

func (r Reflectors) addTo(page *plain.Page) {
	if len(r) > 0 {
		page.Row()
		page.Row("REFLECTOR", "DELAY", "WHEN IDLE", "ANSWERS")
	}
	for _, host := range r {
		delay, idle, answers := microseconds(host.DelayUS), microseconds(host.IdleDelayUS), "yes"
		switch {
		case host.Error != "":
			delay, idle, answers = "-", "-", "no: "+host.Error
		case !host.Answering:
			delay, idle, answers = "-", "-", "no"
		case host.Timestamps:
			answers = "yes, with timestamps"
		}
		page.Row(host.Address.String(), delay, idle, answers)
	}
}

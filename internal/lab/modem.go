package lab

import (
	"fmt"
	"time"
)

// SetModem changes one direction of a modem to a rate, which counts Ethernet
// headers, behind a buffer of a time at that rate. What waits there stays.
func (l *Lab) SetModem(download bool, bitsPerSecond float64, buffer time.Duration) error {
	device := "wan"
	if download {
		device = "lan"
	}
	// As in scripts/lab, the burst is two frames or a millisecond.
	burstBytes := max(3028, int(bitsPerSecond/8/1000))
	_, err := l.Modem.Run("tc", "qdisc", "replace", "dev", device, "root", "tbf", "rate", fmt.Sprintf("%.0fbit", bitsPerSecond),
		"burst", fmt.Sprint(burstBytes), "latency", fmt.Sprintf("%dus", buffer.Microseconds()))
	return err
}

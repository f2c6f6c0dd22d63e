// Package cluster shares a rate between gateways, through Redis.
//
// Ten times a second each gateway tells Redis what it wants and what it may be
// using, and gets a lease on a share (allocate.lua). Three rules keep the sum
// within the limit:
//
//   - Rate is granted only once its last holder has said that it let go, or that
//     holder's lease has expired by the server's clock. The gateway counts the
//     same lease from before it asked, so its own ends first.
//   - When a lease ends, a gateway above the fallback share drops to it at once.
//     One below waits another lease's time, by when all have dropped.
//   - A server that is empty, or has heard from nobody for a while, raises no
//     share until older leases have ended. For some time more it sets the
//     fallback share aside for each gateway that has not come back.
package cluster

import "time"

const (
	// period is the time between two renewals.
	period = 100 * time.Millisecond
	// leaseTime is how long a share holds, and so how long an answer is awaited.
	leaseTime = 500 * time.Millisecond
	// silence of all gateways for this long means that the server was away. It is
	// short enough that no lease expires through a shorter absence.
	silence = leaseTime / 2
	// connectTime bounds one attempt to connect; recoveryTime has room for two.
	connectTime  = 1500 * time.Millisecond
	recoveryTime = 2 * connectTime

	// trickle is the part of the fallback share that a gateway always has, even
	// before its first lease.
	trickle = 0.01
)

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	constantError = "constant-rate class, rate error, %"
	borrowerError = "class with a ceil, rate error, %"

	constantPort, borrowerPort = 9001, 9002
	reservedShare              = 0.2
)

// The borrower comes last for idle capacity, so beside a flood it must get its rate and no more.
const reservedClasses = `[[class]]
name = "constant"
rate = "%[1]s"
bucket = "%[2]dB"
match = [{ proto = "udp", remote_port = %[3]d }]
[[class]]
name = "borrower"
rate = "%[1]s"
ceil = "100%%"
priority = 7
bucket = "%[2]dB"
match = [{ proto = "udp", remote_port = %[4]d }]
`

// Whether two overloaded classes get their rates while TCP and UDP flood the default class.
func init() {
	for _, k := range links() {
		class := k.reservation()
		k.register("reserved", contest{
			classes: fmt.Sprintf(reservedClasses, spell(class.rate), class.bucketBytes, constantPort, borrowerPort),
			hosts:   fromClient(crowdFlows),
			metrics: []metric{{constantError, atMost(0.1)}, {borrowerError, atMost(0.1)}},
			measure: measureReservations,
		})
	}
}

func (k link) reservation() shaping { return roomy(reservedShare * k.rate) }

func measureReservations(ctx context.Context, c crowded) (figures, error) {
	const size = 1200
	c.shaping = c.link.reservation()
	overload := c.overload(size)
	flood := traffic.Constant(c.link.rate, c.trafficTime(), fullPacketBytes).Batched(2 * time.Millisecond)
	streams := []traffic.Stream{
		traffic.Upload(c.lab, lab.Server4, constantPort, overload),
		traffic.Upload(c.lab, lab.Server4, borrowerPort, overload),
		c.stream(flood),
	}
	streams[0].Abandon, streams[1].Abandon = true, true
	traces, err := traffic.RunAll(ctx, streams...)
	if err != nil {
		return nil, err
	}
	measured := figures{}
	for i, name := range []string{constantError, borrowerError} {
		arrivals, err := c.measuredPart(traces[i])
		if err != nil {
			return nil, err
		}
		measured[name] = percentOff(float64(arrivals.Rate()), float64(c.shaping.rate))
	}
	return measured, nil
}

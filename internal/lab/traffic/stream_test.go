package traffic_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

func TestAnOpenLabDeliversEveryPacketInBothFamilies(t *testing.T) {
	l := labtest.Up(t)
	for _, server := range []netip.Addr{lab.Server4, lab.Server6} {
		trace := labtest.Send(t, traffic.Upload(l, server, 0, traffic.Burst(0, 1000, 300)))
		if trace.Lost() != 0 {
			t.Fatalf("%v: %d packets lost", server, trace.Lost())
		}
		for _, arrival := range trace.Arrivals {
			if arrival.Size != 300 || arrival.Arrived.Before(arrival.Sent) {
				t.Fatalf("%v: got %+v, want 300 bytes that arrive after they are sent", server, arrival)
			}
		}
	}
}

func TestTheModemLimitsBothDirections(t *testing.T) {
	l := labtest.UpWithModem(t, lab.Modem{Rate: "10mbit", Buffer: 20 * time.Millisecond})
	for _, flow := range []traffic.Bulk{
		{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(lab.Server4, 0)},
		{From: l.Server, To: l.Client, Destination: netip.AddrPortFrom(lab.Client6, 0)},
	} {
		goodput, err := flow.Run(t.Context(), 500*time.Millisecond)
		if err != nil || goodput <= 0 || goodput > 11*traffic.Mbit {
			t.Errorf("to %v: %v, error %v; want some, and about 10 Mbit/s at most", flow.Destination, goodput, err)
		}
	}
}

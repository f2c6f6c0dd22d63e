package main

import (
	"slices"
	"time"

	"github.com/guptarohit/asciigraph"

	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// step is the time over which one column of a plot averages.
const step = 100 * time.Millisecond

// rates is a rate in Mbit/s for each step.
type rates []float64

func newRates() rates { return make(rates, sendTime/step) }

func (r rates) add(at time.Duration, bytes int) {
	if i := int(at / step); i < len(r) {
		r[i] += float64(traffic.RateOf(int64(bytes), step) / traffic.Mbit)
	}
}

func rateOut(trace traffic.Trace) rates {
	out := newRates()
	for _, arrival := range trace.Arrivals {
		out.add(arrival.Arrived.Sub(trace.Arrivals[0].Arrived), arrival.Size)
	}
	return out
}

func peakRate(trace traffic.Trace) traffic.Rate {
	return traffic.Rate(slices.Max(rateOut(trace))) * traffic.Mbit
}

// plotRates draws the bursty stream as the client sent it and as the server received it.
func plotRates(title string, trace traffic.Trace) string {
	in := newRates()
	for _, departure := range burstySchedule() {
		in.add(departure.At, departure.Size)
	}
	return asciigraph.PlotMany([][]float64{in, rateOut(trace)},
		asciigraph.Height(10), asciigraph.LowerBound(0), asciigraph.Precision(0),
		asciigraph.SeriesChars(asciigraph.DefaultCharSet, asciigraph.CreateCharSet("●")),
		asciigraph.Caption("Bursty stream "+title+", Mbit/s over "+sendTime.String()+": ─ in, ● out"))
}

package autorate

import "time"

// meterReadings covers 12 s of steps, which is longer than a reply may take.
const meterReadings = 512

// meter remembers how a count of bits has grown.
type meter struct {
	readings     [meterReadings]reading
	newest, kept int
}

type reading struct {
	at   time.Duration
	bits float64
}

func (m *meter) add(now time.Duration, bits float64) {
	m.newest, m.kept = (m.newest+1)%meterReadings, min(m.kept+1, meterReadings)
	m.readings[m.newest] = reading{now, bits}
}

// at returns the count at a time, between two readings or at the nearest.
func (m *meter) at(t time.Duration) float64 {
	later := m.readings[m.newest]
	for age := 1; age < m.kept && t < later.at; age++ {
		earlier := m.readings[(m.newest-age+meterReadings)%meterReadings]
		if earlier.at <= t {
			return earlier.bits + (later.bits-earlier.bits)*float64(t-earlier.at)/float64(later.at-earlier.at)
		}
		later = earlier
	}
	return later.bits
}

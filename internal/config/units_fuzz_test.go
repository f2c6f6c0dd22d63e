package config

import "testing"

func FuzzUnitsReadBackAsTheyAreSpelled(f *testing.F) {
	for _, seed := range []string{"1.5 Mbit/s", "2MB/s", "100pps", "10%", "64KiB", "20packets", "50ms", "500µs", "1,5mbit", "0.0001gbit"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := parseRate(text); err == nil && rate.percent == nil {
			if again, err := parseRate(FormatRate(rate.rate)); err != nil || again.rate != rate.rate || rate.rate.IsZero() {
				t.Errorf("%q is %s, which reads as %v (%v)", text, FormatRate(rate.rate), again.rate, err)
			}
		}
		if size, err := parseFixedSize(text); err == nil {
			if again, err := parseFixedSize(FormatSize(size)); err != nil || again != size {
				t.Errorf("%q is %s, which reads as %v (%v)", text, FormatSize(size), again, err)
			}
		}
		if d, err := parseTime(text); err == nil && (d <= 0 || d > maxBucketTime) {
			t.Errorf("%q is %v", text, d)
		}
	})
}

package shaper_test

import (
	"fmt"
	"math/big"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/shaper"
)

func ExampleLeak() {
	leak := shaper.NewLeak(shaper.BitsPerSecond(1e6), shaper.Size{})
	for _, size := range []shaper.Bytes{1250, 125, 500} {
		now := leak.Due()
		fmt.Println(size, "bytes leave at", now)
		leak.Send(now, 0, shaper.Load{Packets: 1, Bytes: size}, 0)
	}
	// Output:
	// 1250 bytes leave at 0s
	// 125 bytes leave at 10ms
	// 500 bytes leave at 11ms
}

func TestLeakLosesNoFractionOfANanosecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Int64Range(1, 1e11).Draw(t, "rate")
		leak, bits := shaper.NewLeak(shaper.BitsPerSecond(float64(rate)), shaper.Size{}), int64(0)
		for _, size := range rapid.SliceOfN(rapid.Int64Range(20, 65535), 1, 500).Draw(t, "sizes") {
			leak.Send(leak.Due(), 0, shaper.Load{Packets: 1, Bytes: shaper.Bytes(size)}, 0)
			bits += 8 * size
		}
		want := big.NewInt(bits)
		want.Mul(want, big.NewInt(1e9)).Div(want, big.NewInt(rate))
		if int64(leak.Ideal()) != want.Int64() {
			t.Fatalf("next departure at %d ns, want %d", leak.Ideal(), want)
		}
	})
}

func TestStallIsRepaidUpToTenMillisecondsAtTwiceTheRate(t *testing.T) {
	leak, one := shaper.NewLeak(shaper.PacketsPerSecond(1000), shaper.Size{}), shaper.Load{Packets: 1}
	now := 50 * time.Millisecond
	if forfeited := leak.Send(now, 0, one, 0); forfeited != 40*time.Millisecond {
		t.Errorf("forfeited %v", forfeited)
	}
	for i := range 40 {
		want := time.Millisecond
		if i < 20 { // each gains half a millisecond
			want /= 2
		}
		if gap := leak.Due() - now; gap != want {
			t.Fatalf("gap %d is %v, want %v", i, gap, want)
		}
		now = leak.Due()
		leak.Send(now, 0, one, 0)
	}
}

func TestFastLeakKeepsItsRateWithACoarseTimer(t *testing.T) {
	leak, sent := shaper.NewLeak(shaper.PacketsPerSecond(1e6), shaper.Size{}), 0
	for now := time.Duration(0); now <= time.Second; now += 250 * time.Microsecond {
		for ; leak.Due() <= now; sent++ {
			leak.Send(now, 0, shaper.Load{Packets: 1}, 0)
		}
	}
	if sent != 1_000_001 {
		t.Errorf("%d packets in a second", sent)
	}
}

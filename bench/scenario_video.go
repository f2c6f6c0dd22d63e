package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	underruns   = "underruns"
	evenWindows = "100 ms windows within a packet, %"

	videoRate = 8 * traffic.Mbit
	videoPort = 5000
)

const videoClass = `[[class]]
name = "feed"
rate = "%s"
count = "udp-payload"
prefill = "500ms"
bucket = "2s"
match = [{ proto = "udp", remote_port = %d }]
`

// How evenly a transport stream from ffmpeg leaves beside uploads.
func init() {
	for _, k := range links() {
		if k.rate > videoRate {
			k.register("video", contest{
				classes: fmt.Sprintf(videoClass, spell(videoRate), videoPort),
				hosts:   fromClient(crowdFlows),
				metrics: []metric{{lostPackets, atMost(0)}, {underruns, atMost(0)}, {evenWindows, atLeast(99)}},
				measure: measureVideo,
			})
		}
	}
}

func measureVideo(ctx context.Context, c crowded) (figures, error) {
	clip, err := encodeClip(ctx, c.lab, videoRate)
	if err != nil {
		return nil, err
	}
	before, err := datagramsSent(c.lab.Client)
	if err != nil {
		return nil, err
	}
	measured, to := figures{}, netip.AddrPortFrom(lab.Server4, videoPort)
	arrivals, err := traffic.Capture(ctx, c.lab.Server, to, func(ctx context.Context) error {
		err := sendTransportStream(ctx, c.lab, clip, videoRate, c.videoDuration, to)
		if err == nil {
			// The prefill is still draining, so the end of the stream is not taken for an underrun.
			measured[underruns], err = feedUnderruns(c.daemon)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	after, err := datagramsSent(c.lab.Client)
	measured[lostPackets], measured[evenWindows] = float64(after-before-len(arrivals)), evenShare(arrivals)
	return measured, err
}

// evenShare returns the percentage of whole windows whose payload is within a packet of the rate's.
func evenShare(arrivals traffic.Arrivals) float64 {
	const window, headerBytes = 100 * time.Millisecond, 20 + 8
	payloads := []int64{0}
	for _, arrival := range arrivals {
		for arrival.Arrived.Sub(arrivals[0].Arrived) >= time.Duration(len(payloads))*window {
			payloads = append(payloads, 0)
		}
		payloads[len(payloads)-1] += int64(arrival.Size - headerBytes)
	}
	whole, even := payloads[:len(payloads)-1], 0.0
	for _, payload := range whole {
		if off := payload - videoRate.Bytes(window); max(off, -off) <= datagramBytes {
			even++
		}
	}
	return 100 * even / float64(len(whole))
}

func feedUnderruns(daemon *lab.Daemon) (float64, error) {
	var status struct {
		Upload struct {
			Classes []struct{ Underruns *float64 }
		}
	}
	text, err := daemon.Ask("status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &status)
	}
	if err != nil {
		return 0, err
	}
	if count := status.Upload.Classes[0].Underruns; count != nil {
		return *count, nil
	}
	return 0, errors.New("the status has no underruns")
}

// datagramsSent reads the kernel's count of all UDP packets that a host has sent.
func datagramsSent(host lab.Host) (int, error) {
	const counter = "UdpOutDatagrams"
	var counters struct{ Kernel map[string]int }
	text, err := host.Run("nstat", "--ignore", "--noupdate", "--zeros", "--json", counter)
	if err == nil {
		err = json.Unmarshal([]byte(text), &counters)
	}
	return counters.Kernel[counter], err
}

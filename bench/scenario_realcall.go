package main

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	largestFrame = "largest frame on the link, ms"
	beyondFrame  = "video p99 less that, ms"
)

// realCall sets up a call from the client to the server, and calls talk. The function that talk
// gets sends media for the given time.
type realCall func(ctx context.Context, l *lab.Lab, length time.Duration, talk func(send func(context.Context) error) error) error

// The crowded call again, made by real programs and timed by a capture at each end.
func init() {
	video := []metric{{videoLost, atMost(0)}, {name: videoDelay}, {name: largestFrame}, {beyondFrame, atMost(10)}}
	add := func(name string, call realCall, metrics ...[]metric) {
		t := tenMbit.trial(name, []contender{unconfigured(false), noShaper}, slices.Concat(metrics...), call.measure)
		t.prepare = encodeCall
		scenarios["realcall"] = append(scenarios["realcall"], t)
	}
	add("WebRTC (pion), Opus and H.264", callByWebRTC, cleanVoice, video, fullLink)
	add("SIPp, G.711", callBySIP, cleanVoice, fullLink)
	add("ffmpeg, H.264", streamByFFmpeg, video, fullLink)
}

func streamByFFmpeg(_ context.Context, l *lab.Lab, length time.Duration, talk func(func(context.Context) error) error) error {
	return talk(func(ctx context.Context) error {
		return sendRTP(ctx, l, h264Clip, length, netip.AddrPortFrom(lab.Server4, callVideoPort))
	})
}

func (call realCall) measure(ctx context.Context, c crowded) (figures, error) {
	var bulk bulkUse
	packets, err := captureRTP(c.lab, func() error {
		return call(ctx, c.lab, callOpening+c.duration+coolDown, func(send func(context.Context) error) (err error) {
			bulk, err = c.watchBulk(ctx, callOpening, send)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	from := packets[0].sent.Add(callOpening)
	voice, err := packets.stream(false, from, c.duration)
	if err != nil {
		return nil, err
	}
	video, err := packets.stream(true, from, c.duration)
	if err != nil {
		return nil, err
	}
	measured := bulk.figures(packets.trace())
	measured.addCall([]traffic.Trace{voice.trace()}, []traffic.Trace{video.trace()})
	if delay, ok := measured[videoDelay]; ok {
		measured[largestFrame] = milliseconds(c.link.rate.Time(largestFrameBytes(video)))
		measured[beyondFrame] = delay - measured[largestFrame]
	}
	return measured, nil
}

func largestFrameBytes(video crossings) (largest int64) {
	for _, frame := range video.frames() {
		var wireBytes int64
		for _, packet := range frame {
			wireBytes += int64(packet.size + wireOverheadBytes)
		}
		largest = max(largest, wireBytes)
	}
	return largest
}

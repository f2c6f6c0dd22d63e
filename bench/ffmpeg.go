package main

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

// datagramBytes is the usual UDP payload of a transport stream: seven of its packets.
const datagramBytes = 7 * 188

// encodeClip makes two seconds of video with key frames, at three quarters of a stream's rate.
// Streams loop it, which takes next to no CPU from the shaper.
func encodeClip(ctx context.Context, l *lab.Lab, stream traffic.Rate) (path string, err error) {
	path = filepath.Join(l.Dir, "clip.mp4")
	return path, ffmpeg(ctx, l, fmt.Sprintf("-f lavfi -i testsrc2=size=1280x720:rate=25:duration=2"+
		" -c:v mpeg2video -g 25 -b:v %.0f -maxrate %.0[1]f -bufsize 1835k -y", float64(0.75*stream)), path)
}

// sendTransportStream plays a clip from the client in real time, each frame as one burst.
func sendTransportStream(ctx context.Context, l *lab.Lab, clip string, rate traffic.Rate, length time.Duration, to netip.AddrPort) error {
	output := fmt.Sprintf("-c copy -t %f -f mpegts -muxrate %.0f -flush_packets 0 udp://%v?pkt_size=%d",
		length.Seconds(), float64(rate), to, datagramBytes)
	return ffmpeg(ctx, l, "-re -stream_loop -1 -i", append([]string{clip}, strings.Fields(output)...)...)
}

// ffmpeg runs on the client with the words of flags, and then more, as its arguments.
func ffmpeg(ctx context.Context, l *lab.Lab, flags string, more ...string) error {
	cmd := l.Client.Command("ffmpeg", append(strings.Fields("-nostdin -loglevel error "+flags), more...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() }) // it may have ended already
	defer stop()
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("ffmpeg (from the package of that name): %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

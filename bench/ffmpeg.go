package main

import (
	"context"
	"errors"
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

const (
	ffmpegFlags = "-nostdin -loglevel error "

	// The files that encodeCall leaves in the lab's folder.
	h264Clip, opusClip, g711Clip = "h264.mp4", "opus.ogg", "g711.raw"

	h264Rate = 2500 * traffic.Kbit
)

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
	return loopClip(ctx, l, clip, output)
}

// ffmpeg runs on the client with the words of flags, and then more, as its arguments.
func ffmpeg(ctx context.Context, l *lab.Lab, flags string, more ...string) error {
	_, _, err := runProgram(ctx, l.Client, "ffmpeg", append(strings.Fields(ffmpegFlags+flags), more...)...)
	return err
}

// encodeCall makes what real calls loop: two seconds of H.264 as for a video call, which start
// with parameter sets and a key frame, and as much Opus and G.711.
func encodeCall(l *lab.Lab) error {
	const tone = "-f lavfi -i sine=frequency=440:duration=2:sample_rate="
	ctx := context.Background() // Ctrl-C reaches ffmpeg itself
	return errors.Join(
		ffmpeg(ctx, l, fmt.Sprintf("-f lavfi -i testsrc2=size=1280x720:rate=30:duration=2 -c:v libx264 -threads 1"+
			" -preset veryfast -tune zerolatency -profile:v baseline -g 60 -b:v %.0f -maxrate %.0[1]f -bufsize %.0f -bsf:v dump_extra",
			float64(h264Rate), float64(h264Rate/4)), filepath.Join(l.Dir, h264Clip)),
		ffmpeg(ctx, l, tone+"48000 -c:a libopus -application voip -b:a 32k", filepath.Join(l.Dir, opusClip)),
		ffmpeg(ctx, l, tone+"8000 -f mulaw", filepath.Join(l.Dir, g711Clip)))
}

// sendRTP plays one of encodeCall's clips from the client in real time.
func sendRTP(ctx context.Context, l *lab.Lab, clip string, length time.Duration, to netip.AddrPort) error {
	output := fmt.Sprintf("-c copy -t %f -f rtp rtp://%v?pkt_size=1200", length.Seconds(), to)
	return loopClip(ctx, l, filepath.Join(l.Dir, clip), output)
}

func loopClip(ctx context.Context, l *lab.Lab, clip, output string) error {
	return ffmpeg(ctx, l, "-re -stream_loop -1 -i", append([]string{clip}, strings.Fields(output)...)...)
}

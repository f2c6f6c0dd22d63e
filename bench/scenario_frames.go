package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	wholeFrames = "frames whole, %"
	cleanFrames = "decoded without error, %"
	// A frame that refers to a missing one decodes without complaint, but to a wrong picture.
	exactFrames = "decoded to the picture sent, %"
)

const overflowingClass = attachToWAN + `upload = "100mbit"
[[class]]
name = "narrow"
rate = "%s"
bucket = "%dB"
queue = "calls"
overflow = "%s"
match = [{ call = "video" }]
`

const h264Session = `v=0
c=IN IP4 %v
m=video %d RTP/AVP 96
a=rtpmap:96 H264/90000
a=fmtp:96 packetization-mode=1
`

var overflowPolicies = []contender{overflowPolicy("drop-frame"), overflowPolicy("drop-newest")}

func overflowPolicy(name string) contender {
	return contender{name, func(l *lab.Lab, s shaping) (instance, error) {
		return startWeir(l, fmt.Sprintf(overflowingClass, spell(s.rate), s.bucketBytes, name))
	}}
}

// What is left of H.264 from ffmpeg after a class that is too narrow for it.
func init() {
	for _, percent := range []traffic.Rate{90, 60} {
		scenarios["frames"] = append(scenarios["frames"], trial{
			name:       fmt.Sprintf("class of %.0f%% of the codec's rate", float64(percent)),
			prepare:    encodeCall,
			shaping:    roomy(h264Rate * percent / 100),
			contenders: overflowPolicies,
			metrics:    []metric{{name: videoLost}, {name: wholeFrames}, {name: cleanFrames}, {name: exactFrames}},
			measure:    measureFrames,
		})
	}
}

func measureFrames(ctx context.Context, s setup) (figures, error) {
	recording := filepath.Join(s.lab.Dir, "received.h264")
	length := 3 * s.duration // the bucket takes a while to fill
	packets, err := captureRTP(s.lab, func() error { return recordStream(ctx, s, length, recording) })
	if err == nil {
		packets, err = packets.stream(true, packets[0].sent, length)
	}
	if err != nil {
		return nil, err
	}
	originals, _, err := decode(ctx, s.lab, filepath.Join(s.lab.Dir, h264Clip))
	if err != nil {
		return nil, err
	}
	pictures, corrupt, err := decode(ctx, s.lab, recording)
	if err != nil {
		return nil, err
	}
	frames := packets.frames()
	var whole, exact int
	for _, frame := range frames {
		if frame.trace().Lost() == 0 {
			whole++
		}
	}
	for _, picture := range pictures {
		if slices.Contains(originals, picture) {
			exact++
		}
	}
	percent := func(count int) float64 { return 100 * float64(count) / float64(len(frames)) }
	return figures{
		videoLost:   percentLost([]traffic.Trace{packets.trace()}),
		wholeFrames: percent(whole), cleanFrames: percent(len(pictures) - corrupt), exactFrames: percent(exact),
	}, nil
}

// recordStream sends the clip to an ffmpeg on the server, which stores what arrives undecoded.
func recordStream(ctx context.Context, s setup, length time.Duration, recording string) error {
	session := filepath.Join(s.lab.Dir, "h264.sdp")
	if err := os.WriteFile(session, fmt.Appendf(nil, h264Session, lab.Server4, callVideoPort), 0o600); err != nil {
		return err
	}
	// The recorder ends by itself, after two seconds of silence.
	flags := strings.Fields(ffmpegFlags + "-y -protocol_whitelist file,udp,rtp -listen_timeout 2 -i")
	recorder, err := serve(s.lab, callVideoPort, "ffmpeg", append(flags, session, "-c", "copy", "-copyinkf", recording)...)
	if err != nil {
		return err
	}
	err = sendRTP(ctx, s.lab, h264Clip, length, netip.AddrPortFrom(lab.Server4, callVideoPort))
	return errors.Join(err, recorder.Wait())
}

// decode returns a hash of each picture in a file, and how many of them ffmpeg calls corrupt.
func decode(ctx context.Context, l *lab.Lab, path string) (pictures []string, corrupt int, err error) {
	output, log, err := runProgram(ctx, l.Server, "ffmpeg", "-nostdin", "-loglevel", "repeat+warning", "-threads", "1",
		"-max_error_rate", "1", "-i", path, "-fps_mode", "passthrough", "-f", "framehash", "-hash", "murmur3", "-")
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "#") {
			pictures = append(pictures, line[strings.LastIndex(line, ",")+1:])
		}
	}
	return pictures, strings.Count(log, "corrupt decoded frame"), err
}

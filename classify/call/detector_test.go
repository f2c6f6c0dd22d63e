package call_test

import (
	"math"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/weir-shaper/weir/classify/call"
)

// expectKinds allows the given number of packets to go unrecognised, and none to be mistaken.
func expectKinds(t *testing.T, d *call.Detector, flow []sent, unrecognised int) []call.Verdict {
	t.Helper()
	verdicts := observe(d, flow)
	for i, verdict := range verdicts {
		if verdict.Kind == flow[i].kind {
			continue
		}
		if unrecognised--; verdict.Kind != call.None || unrecognised < 0 {
			t.Fatalf("packet %d at %v is of kind %d, want %d", i, flow[i].at, verdict.Kind, flow[i].kind)
		}
	}
	return verdicts
}

func TestEachFormatIsRecognisedEarly(t *testing.T) {
	voice, video := opus.stream(1, 200), h264.stream(2, 120)
	both := merge(voice, video)
	keyFrame := codec{call.Video, 96, 90000, 3000, 100, 1200, true}.stream(3, 3)
	iaxMini := every(20*ms, 600, call.Audio, func(i int) []byte { return words(i, 164, 9<<16|uint32(uint16(65000+20*i))) })
	cipher := func(period time.Duration) []sent {
		return every(period, 300, call.Audio, func(i int) []byte { return noise(i, 60+i*7%40) })
	}
	for name, c := range map[string]struct {
		flow         []sent
		format       string
		unrecognised int
	}{
		"voice":                  {voice, "RTP", 2},
		"video":                  {video, "RTP", 3},
		"first key frame":        {keyFrame, "RTP", 3},
		"bundle after ICE":       {afterICE(both), "RTP", 4},
		"ChannelData":            {wrap(both, channelData), "RTP behind TURN", 6},
		"Send indications":       {wrap(both, sendIndication), "RTP behind TURN", 6},
		"short header":           {wrap(voice, ownHeader(2)), "RTP behind a header", 9},
		"long header":            {wrap(video, ownHeader(51)), "RTP behind a header", 9},
		"header on a key frame":  {wrap(keyFrame, ownHeader(8)), "RTP behind a header", 9},
		"header for each kind":   {merge(wrap(voice, ownHeader(27)), wrap(video, ownHeader(32))), "RTP behind a header", 18},
		"header of two lengths":  {wrap(video, func(i int, data []byte) []byte { return ownHeader(28+i/20%2*4)(i, data) }), "RTP behind a header", 9},
		"IAX2":                   {iaxMini, "IAX2", 7},
		"IAX2 trunk":             {every(20*ms, 99, call.Audio, func(i int) []byte { return words(i, 500, 0x100, uint32(20*i)) }), "IAX2", 7},
		"MPEG-TS":                {every(ms, 2000, call.Video, transportStream), "MPEG-TS", 4},
		"MPEG-TS cut anywhere":   {every(ms, 200, call.Video, func(i int) []byte { return slices.Concat(transportStream(i), transportStream(i))[i*1472%188:][:1472] }), "MPEG-TS", 4},
		"MPEG-TS in RTP":         {wrap(video, func(i int, data []byte) []byte { return slices.Concat(data[:12], transportStream(i)) }), "RTP", 3},
		"SRT":                    {every(2*ms, 2000, call.Video, srt), "SRT", 3},
		"opaque voice":           {cipher(20 * ms), "opaque media", 21},
		"slow opaque voice":      {cipher(60 * ms), "opaque media", 21},
		"opaque voice after ICE": {afterICE(cipher(30 * ms)), "opaque media", 5},
		"opaque call after ICE": {
			afterICE(merge(cipher(20*ms), after(200*ms, wrap(video, func(i int, data []byte) []byte { return noise(i, len(data)) })))),
			"opaque media", 5,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var d call.Detector
			expectKinds(t, &d, c.flow, c.unrecognised)
			if got := d.Report().Format; got != c.format {
				t.Errorf("format is %q, want %q", got, c.format)
			}
		})
	}
}

func TestAudioIsToldFromVideoWhateverThePayloadType(t *testing.T) {
	for name, c := range map[string]codec{
		"G.711":               g711,
		"G.711, full":         {call.Audio, 0, 8000, 1460, 1, 1472, false},
		"L16 stereo":          {call.Audio, 0, 44100, 365, 1, 1472, false},
		"L24 at 96 kHz":       {call.Audio, 0, 96000, 96, 1, 588, false},
		"Opus at 510 kb/s":    {call.Audio, 0, 48000, 960, 1, 1287, true},
		"Opus, 60 ms":         {call.Audio, 0, 48000, 2880, 1, 500, false},
		"Opus, 60 ms, marked": {call.Audio, 0, 48000, 2880, 1, 500, true},
		"AAC":                 {call.Audio, 0, 44100, 4096, 1, 1300, true},
		"video":               h264,
		"video, no markers":   {call.Video, 0, 90000, 3000, 9, 1200, false},
		"thumbnail":           {call.Video, 0, 90000, 6000, 1, 70, true},
		"thumbnail, 60 fps":   {call.Video, 0, 90000, 1500, 1, 70, true},
	} {
		t.Run(name, func(t *testing.T) {
			for c.payloadType = range byte(128) {
				if c.payloadType != 14 || c.packets > 1 { // which says MPEG audio
					expectKinds(t, new(call.Detector), c.stream(1, 40), 3)
				}
			}
		})
	}
}

func TestPCMInUnevenPacketsIsAudio(t *testing.T) {
	// Blocks of 1024 stereo samples, each cut into 365, 365 and 294.
	flow := every(1024*time.Second/44100/3, 300, call.Audio, func(i int) []byte {
		return words(i, 12+4*min(365, 1024-i%3*365), 0x800a0000+uint32(i), uint32(i/3*1024+i%3*365), 99)
	})
	expectKinds(t, new(call.Detector), flow, 3)
}

func TestLookAlikesAreNoCalls(t *testing.T) {
	game := func(i int) []byte { return words(i, 60+i%30, 0x32ab9864, uint32(i)) }
	for name, flow := range map[string][]sent{
		"QUIC":            every(ms/10, 20000, call.None, quic),
		"slow QUIC":       every(20*ms, 500, call.None, quic),
		"QUIC after STUN": afterICE(every(ms, 3000, call.None, quic)),
		"WireGuard":       every(5*ms, 3000, call.None, func(i int) []byte { return wireGuard(i, 96+i%5*300) }),
		"ESP":             every(7*ms, 1000, call.None, func(i int) []byte { return words(i, 120, 0x80601234, uint32(i)) }),
		"noise":           every(13*ms, 20000, call.None, func(i int) []byte { return noise(i, 20+i%300) }),
		"game at 20 Hz":   every(time.Second/20, 500, call.None, game),
		"game at 30 Hz":   every(time.Second/30, 500, call.None, game),
		"game at 60 Hz":   every(time.Second/60, 500, call.None, game),
		"DTLS":            every(3*ms, 500, call.None, func(i int) []byte { return dtls(22+byte(min(i/4, 1)), i, 200) }),
		"data channel":    afterICE(every(15*ms, 500, call.None, func(i int) []byte { return dtls(23, i, 50+i%200) })),
		"SSDP":            every(ms, 50, call.None, func(int) []byte { return []byte("NOTIFY * HTTP/1.1\r\n") }),
		"telemetry": every(20*ms, 500, call.None, func(i int) []byte {
			return slices.Concat(words(i, 16, 0xaa010030, 7, uint32(i*20000)), noise(0, 32))
		}),
		"counter and milliseconds": every(16*ms, 500, call.None, func(i int) []byte {
			return words(i, 90, 1, 0x80000000+uint32(i), uint32(16*i), 0x12345678)
		}),
		"counter and microseconds": every(16*ms, 500, call.None, func(i int) []byte {
			return words(i, 90, 1, 0x80000000+uint32(i), uint32(16000*i), 0x12345678)
		}),
		"uTP carrying zeros": every(2*ms, 1000, call.None, func(i int) []byte {
			return append(words(i, 20, 0x01005303, uint32(2000*i), 900, 0x00038000, uint32(i)<<16|0x49c9), make([]byte, 1200)...)
		}),
	} {
		t.Run(name, func(t *testing.T) { expectKinds(t, new(call.Detector), flow, 0) })
	}
}

func TestSignallingIsRecognised(t *testing.T) {
	receiverReport := words(1, 32, 0x81c90007)
	for _, data := range [][]byte{
		stun(1), stun(0x101, 0, 0x20, 0, 0), ownHeader(24)(0, stun(1)), channelData(0, stun(1)), sendIndication(0, receiverReport),
		receiverReport, words(1, 70, 0x80c80006),
		[]byte("INVITE sip:bob@example.com SIP/2.0\r\n"), []byte("SIP/2.0 200 OK\r\n"),
	} {
		expectKinds(t, new(call.Detector), []sent{{0, data, call.Signalling}}, 0)
	}
	// Feedback names the stream's source just where RTP does.
	feedback := words(1, 12, 0x81ce0002, 9, 0x01020305)
	inCall := []sent{{ms, dtls(22, 0, 100), call.Signalling}, {500 * ms, feedback, call.Signalling}}
	expectKinds(t, new(call.Detector), afterICE(merge(inCall, opus.stream(1, 50))), 2)
}

func TestFramesFollowTimestamps(t *testing.T) {
	verdicts := observe(new(call.Detector), h264.stream(1, 600))
	for i := h264.packets; i < len(verdicts); i++ {
		if edge := verdicts[i].Frame != verdicts[i-1].Frame; verdicts[i].Frame == 0 || edge != (i%h264.packets == 0) {
			t.Fatalf("packet %d is in frame %d, after one in %d", i, verdicts[i].Frame, verdicts[i-1].Frame)
		}
	}
}

func TestStreamsKeepTheirNumbersInACrowd(t *testing.T) {
	flow := merge(opus.stream(1, 250), h264.stream(2, 150))
	for source := range uint32(20) {
		flow = merge(flow, after(time.Second+time.Duration(source)*ms, opus.stream(3+source, 200)))
	}
	numbers := map[uint32]uint8{}
	for i, verdict := range expectKinds(t, new(call.Detector), flow, 3*22) {
		source := be.Uint32(flow[i].data[8:])
		if before := numbers[source]; before != 0 && verdict.Stream != before {
			t.Fatalf("packet %d moves from stream %d to %d", i, before, verdict.Stream)
		}
		numbers[source] = verdict.Stream
	}
}

func TestAFlowThatChangesItsNatureIsFollowed(t *testing.T) {
	bulk := every(ms/10, 10000, call.None, quic)
	t.Run("call after bulk", func(t *testing.T) {
		expectKinds(t, new(call.Detector), merge(bulk, after(time.Second, g711.stream(1, 100))), 25+2)
	})
	t.Run("at once after STUN", func(t *testing.T) {
		expectKinds(t, new(call.Detector), merge(bulk[:2000], after(200*ms, afterICE(g711.stream(1, 100)))), 2)
	})
	t.Run("bulk after a call", func(t *testing.T) {
		expectKinds(t, new(call.Detector), merge(g711.stream(1, 50), after(time.Second, bulk)), 2)
	})
	t.Run("sender starts again", func(t *testing.T) {
		expectKinds(t, new(call.Detector), merge(g711.stream(1, 200), after(4*time.Second, g711.stream(1, 200))), 2)
	})
	voice := every(20*ms, 100, call.Audio, func(i int) []byte { return noise(i, 80) })
	for name, flow := range map[string][]sent{
		"transfer after opaque voice": merge(voice, after(2*time.Second, every(2*ms, 1500, call.None, quic))),
		"counter behind a header":     every(ms, 3000, call.None, func(i int) []byte { return words(i, 999, 1, 1<<31+uint32(i), 1<<20, 1<<20) }),
	} {
		t.Run(name, func(t *testing.T) {
			verdicts := observe(new(call.Detector), flow)
			if slices.ContainsFunc(verdicts[len(flow)-500:], func(v call.Verdict) bool { return v.Kind != call.None }) {
				t.Error("it is still taken for a call")
			}
		})
	}
}

func TestTheStartOfADatagramIsEnough(t *testing.T) {
	var d call.Detector
	for i, p := range wrap(h264.stream(1, 5), channelData) {
		if verdict := d.Observe(p.at, p.data[:16], len(p.data)); i > 2 && verdict.Kind != call.Video {
			t.Fatalf("packet %d is of kind %d", i, verdict.Kind)
		}
	}
}

func TestReportGivesLossAndJitter(t *testing.T) {
	for _, c := range []codec{g711, opus} {
		// Every other packet is 4 ms late, so each differs by 4 ms from the one before.
		var flow []sent
		for i, p := range c.stream(1, 1000) {
			if p.at += time.Duration(i%2) * 4 * ms; i%20 != 10 && i%20 != 11 {
				flow = append(flow, p)
			}
		}
		var d call.Detector
		observe(&d, flow)
		got := d.Report()
		if !got.Audio || got.Video || !got.Measured || math.Abs(got.Loss-0.1) > 0.002 ||
			(got.Jitter-4*ms).Abs() > ms/10 || math.Abs(got.PacketsPerSecond-45) > 0.5 {
			t.Errorf("at %d Hz: %+v, want audio, 10%% loss, 4 ms and 45 packets a second", c.clock, got)
		}
	}
}

func TestDetectorIsSmallAndNeverAllocates(t *testing.T) {
	var d call.Detector
	if size := unsafe.Sizeof(d); size > 544 {
		t.Errorf("a detector takes %d bytes", size)
	}
	flow := afterICE(merge(every(ms, 100, call.None, quic), wrap(h264.stream(1, 9), ownHeader(9))))
	if allocations := testing.AllocsPerRun(3, func() {
		for _, p := range flow {
			d.Observe(p.at, p.data, len(p.data))
			d.Report()
		}
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzObserve sends a datagram many times, with fields that count up, cut to any length.
func FuzzObserve(f *testing.F) {
	rtp := g711.stream(1, 1)[0].data
	for _, seed := range [][]byte{rtp, sendIndication(0, rtp), channelData(0, rtp), srt(0), transportStream(0), dtls(22, 0, 9), nil} {
		f.Add(seed, []byte{3, 1, 7, 160}, uint16(0), int32(20000))
	}
	f.Fuzz(func(t *testing.T, data, steps []byte, missing uint16, microseconds int32) {
		var d call.Detector
		data = slices.Clone(data)
		for i := range 100 {
			for j := 0; j+1 < len(steps) && int(steps[j]) < len(data); j += 2 {
				data[steps[j]] += steps[j+1]
			}
			captured := min(len(data), 130-i)
			v := d.Observe(time.Duration(i)*time.Duration(microseconds)*time.Microsecond, data[:captured:captured], len(data)+int(missing))
			media := v.Kind == call.Audio || v.Kind == call.Video
			if media != (v.Stream != 0) || v.Stream > call.MaxStreams || v.Frame != 0 && v.Kind != call.Video {
				t.Fatalf("verdict %+v", v)
			}
		}
		if r := d.Report(); !(r.Loss >= 0 && r.Loss <= 1) || r.Jitter < 0 {
			t.Fatalf("report %+v", r)
		}
	})
}

func BenchmarkObserve(b *testing.B) {
	for _, c := range []struct {
		name   string
		flow   []sent
		period time.Duration
	}{
		{"gigabit QUIC", every(0, 1024, call.None, quic), 10 * time.Microsecond},
		{"searched in vain", every(0, 1024, call.None, quic), 25 * ms},
		{"voice", opus.stream(1, 1<<16), 20 * ms},
	} {
		b.Run(c.name, func(b *testing.B) {
			var d call.Detector
			for i := 0; b.Loop(); i++ {
				data := c.flow[i&(len(c.flow)-1)].data
				d.Observe(time.Duration(i)*c.period, data, len(data))
			}
		})
	}
}

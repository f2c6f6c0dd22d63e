package replay_test

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/replay"
	"github.com/weir-shaper/weir/packet/packettest"
)

const (
	ms  = time.Millisecond
	day = 24 * time.Hour
	// In this bucket a packet of 1000 bytes takes 10 ms, and four can wait.
	bucket = "upload = '10mbit'\n[[class]]\nname = 'all'\nrate = '800kbit'\nbucket = '4packets'\n"
)

var (
	origin = time.Unix(1_700_000_000, 0)
	kB     = packettest.Spec{Length: 1000}.Bytes()
)

// entry is a record of raw IP. A length of zero stands for that of the data.
type entry struct {
	at     time.Duration
	data   []byte
	length int
}

func pcap(t testing.TB, entries ...entry) []byte {
	var file bytes.Buffer
	writer := pcapgo.NewWriterNanos(&file)
	err := writer.WriteFileHeader(65535, layers.LinkTypeRaw)
	for _, e := range entries {
		info := gopacket.CaptureInfo{Timestamp: origin.Add(e.at), CaptureLength: len(e.data), Length: max(e.length, len(e.data))}
		err = errors.Join(err, writer.WritePacket(info, e.data))
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func arrivals(times ...time.Duration) (entries []entry) {
	for _, at := range times {
		entries = append(entries, entry{at: at, data: kB})
	}
	return entries
}

func load(t testing.TB, text string) *config.Config {
	path := filepath.Join(t.TempDir(), "weir.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Source{Path: path}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// play returns the result, and the packets that left.
func play(t *testing.T, text string, options replay.Options, entries ...entry) (result *replay.Result, left []entry) {
	t.Helper()
	var out bytes.Buffer
	options.Config, options.Out = load(t, text), &out
	result, err := replay.Run(bytes.NewReader(pcap(t, entries...)), options)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := pcapgo.NewReader(&out)
	for err == nil {
		var e entry
		var info gopacket.CaptureInfo
		if e.data, info, err = reader.ReadPacketData(); err == nil {
			e.at, e.length = info.Timestamp.Sub(origin), info.Length
			left = append(left, e)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return result, left
}

func wantDepartures(t *testing.T, left []entry, want ...time.Duration) {
	t.Helper()
	var got []time.Duration
	for _, e := range left {
		got = append(got, e.at)
	}
	if !slices.Equal(got, want) {
		t.Errorf("packets left at %v, want %v", got, want)
	}
}

func TestABurstLeaksAtTheRateAndOverflows(t *testing.T) {
	result, left := play(t, bucket, replay.Options{}, arrivals(0, 0, 0, 0, 0, 0, 0, 3*day)...)
	wantDepartures(t, left, 0, 10*ms, 20*ms, 30*ms, 40*ms, 3*day)
	if c := result.Upload.Classes[0]; c.ReceivedPackets != 8 || c.DroppedPackets != 2 || c.QueuedPackets != 0 || c.DelayUS.Max != 40_000 {
		t.Errorf("%+v", c)
	}
	if len(result.Flows) != 1 || result.Flows[0].Packets != 8 || result.Flows[0].Class != "all" {
		t.Errorf("days of silence split or lost the flow: %+v", result.Flows)
	}
}

func TestTimestampsThatStepBack(t *testing.T) {
	for name, c := range map[string]struct{ stamps, want []time.Duration }{
		"a packet written late": {[]time.Duration{0, 100 * ms, 50 * ms, 200 * ms}, []time.Duration{0, 100 * ms, 110 * ms, 200 * ms}},
		"a clock that was set":  {[]time.Duration{0, 100 * ms, -day, -day + 50*ms}, []time.Duration{0, 100 * ms, 110 * ms, 150 * ms}},
		"one wild timestamp":    {[]time.Duration{0, 100 * ms, -day, 200 * ms}, []time.Duration{0, 100 * ms, 110 * ms, 200 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			_, left := play(t, bucket, replay.Options{}, arrivals(c.stamps...)...)
			wantDepartures(t, left, c.want...)
		})
	}
}

func TestSnappedPacketsCountWholeAndLeaveSnapped(t *testing.T) {
	result, left := play(t, bucket, replay.Options{}, entry{0, kB[:60], 1000}, entry{0, kB[:10], 1000})
	wantDepartures(t, left, 0, 10*ms)
	if result.IPBytes != 2000 || len(result.Flows) != 1 || !bytes.Equal(left[0].data, kB[:60]) || len(left[1].data) != 10 || left[1].length != 1000 {
		t.Errorf("%+v, %+v", result, left)
	}
}

func TestOffloadedPacketsBecomeSegments(t *testing.T) {
	const headers, segment = 40, 1460
	for name, c := range map[string]struct{ mtu, segments, stated int }{
		"past the MTU":        {1500, 3, headers + 3*segment},
		"without a length":    {1500, 3, 0},
		"past what IP allows": {0, 50, 0},
	} {
		merged := packettest.Spec{TCP: &layers.TCP{Seq: 1000}, Length: 2000}.Bytes()
		binary.BigEndian.PutUint16(merged[2:], uint16(c.stated))
		length := headers + c.segments*segment
		result, left := play(t, "upload = '1gbit'", replay.Options{MTU: c.mtu}, entry{0, merged, length})
		if len(left) != c.segments || result.IPPackets != 1 || result.IPBytes != int64(c.stated) || result.IPBytes+result.UnstatedBytes != int64(length) {
			t.Fatalf("%s: %d segments, %+v", name, len(left), result)
		}
		captured := 0
		for i, e := range left {
			captured += len(e.data) - headers
			if e.length != 1500 || binary.BigEndian.Uint16(e.data[2:]) != 1500 || binary.BigEndian.Uint32(e.data[24:]) != uint32(1000+i*segment) {
				t.Errorf("%s: segment %d of %d bytes starts %x", name, i, e.length, e.data[:headers])
			}
		}
		if captured != len(merged)-headers {
			t.Errorf("%s: %d bytes of payload left, but %d were captured", name, captured, len(merged)-headers)
		}
	}
}

func TestWhatIsNotShapedPassesAtOnceAndIsCounted(t *testing.T) {
	var entries []entry
	for _, ends := range [][2]string{{"10.0.0.1", "192.0.2.1"}, {"192.0.2.1", "10.0.0.1"}, {"10.0.0.1", "198.51.100.1"}, {"10.0.0.2", "10.0.0.1"}} {
		e := entry{data: packettest.Spec{From: ends[0] + ":1", To: ends[1] + ":2", Length: 1000}.Bytes()}
		entries = append(entries, e, e)
	}
	options := replay.Options{Local: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	result, left := play(t, "exempt = ['lan', '198.51.100.0/24']\n"+bucket, options, append(entries, entry{data: []byte("no IP")})...)
	wantDepartures(t, left, 0, 0, 0, 0, 0, 0, 0, 10*ms)
	var got []string
	for _, flow := range result.Flows {
		got = append(got, fmt.Sprintf("%s %s %s", flow.Direction, flow.Src, flow.Reason))
	}
	want := []string{
		"upload 10.0.0.1 no rule fits", "upload 10.0.0.1 the remote address is exempt",
		"download 192.0.2.1 download is not shaped", "download 10.0.0.2 the remote address is exempt",
	}
	if !slices.Equal(got, want) || result.Packets != 9 || result.IPPackets != 8 || result.UnshapedPackets != 6 {
		t.Errorf("%q, %+v", got, result)
	}
}

func TestADownloadFollowsTheMarkOfAnUnshapedUpload(t *testing.T) {
	const expedited = 46 << 2
	result, _ := play(t, "download = '10mbit'\n[[class]]\nname = 'marked'\nrate = '1mbit'\nmatch = [{ upload_dscp = 'EF' }]",
		replay.Options{Local: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32")}},
		entry{data: packettest.Spec{From: "10.0.0.1:1", To: "192.0.2.1:2", TrafficClass: expedited}.Bytes()},
		entry{at: ms, data: packettest.Spec{From: "192.0.2.1:2", To: "10.0.0.1:1"}.Bytes()})
	if c := result.Download.Classes[0]; c.SentPackets != 1 {
		t.Errorf("%+v", result.Download)
	}
}

func TestTheSameCaptureGivesTheSameOutput(t *testing.T) {
	var entries []entry
	for i := range 3000 {
		spec := packettest.Spec{From: fmt.Sprintf("10.0.0.%d:%d", i%7, i%700), To: "192.0.2.1:9", Length: 500}
		entries = append(entries, entry{at: time.Duration(i) * ms, data: spec.Bytes()})
	}
	var outputs [2]bytes.Buffer
	for i := range outputs {
		result, left := play(t, "upload = '1mbit'", replay.Options{Plot: true}, entries...)
		fmt.Fprint(&outputs[i], left)
		if err := errors.Join(result.WriteJSON(&outputs[i]), result.WritePlot(&outputs[i], "svg")); err != nil || len(result.Flows) != 700 {
			t.Fatal(err, len(result.Flows))
		}
	}
	if !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) {
		t.Error("two replays differ")
	}
}

func TestAPlotOfAYearStaysSmallAndKeepsABurst(t *testing.T) {
	result, _ := play(t, bucket, replay.Options{Plot: true}, arrivals(0, 0, 0, 0, 0, 365*day)...)
	var svg, picture bytes.Buffer
	if err := errors.Join(result.WritePlot(&svg, "svg"), result.WritePlot(&picture, "png")); err != nil || svg.Len() > 500_000 {
		t.Fatalf("%d bytes, %v", svg.Len(), err)
	}
	if err := xml.Unmarshal(svg.Bytes(), &struct{}{}); err != nil {
		t.Fatal(err)
	}
	// The level is in kB only if the 4000 bytes that waited for a moment are in it.
	for _, want := range []string{"upload all: rate", "days", "kB"} {
		if !strings.Contains(svg.String(), ">"+want+"<") {
			t.Errorf("the plot lacks %q", want)
		}
	}
	if _, err := png.Decode(&picture); err != nil {
		t.Error(err)
	}
}

func TestAnUnknownLinkTypeIsRefused(t *testing.T) {
	file := pcap(t, arrivals(0)...)
	binary.LittleEndian.PutUint32(file[20:], uint32(layers.LinkTypeLinuxUSB))
	if result, err := replay.Run(bytes.NewReader(file), replay.Options{Config: load(t, bucket)}); result != nil || !strings.Contains(fmt.Sprint(err), "link type 220") {
		t.Errorf("%+v, %v", result, err)
	}
}

func FuzzEveryPacketLeavesOrIsDropped(f *testing.F) {
	tcp := packettest.Spec{From: "[2001:db8::1]:1", To: "[2001:db8::2]:2", TCP: &layers.TCP{}, Length: 2000}.Bytes()
	f.Add(pcap(f, entry{0, kB[:40], 1000}, entry{day, tcp[:80], 2000}, entry{0, kB[:30], 1000}))
	cfg := load(f, "upload = '1mbit'")
	f.Fuzz(func(t *testing.T, file []byte) {
		result, _ := replay.Run(bytes.NewReader(file), replay.Options{Config: cfg, MTU: 1500, Out: io.Discard, Plot: true})
		if result == nil {
			return
		}
		var done int64
		for _, class := range result.Upload.Classes {
			done += class.SentPackets + class.DroppedPackets
		}
		if done < result.IPPackets {
			t.Errorf("%d of %d packets are accounted for", done, result.IPPackets)
		}
	})
}

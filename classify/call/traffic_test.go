package call_test

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir-shaper/weir/classify/call"
)

const ms = time.Millisecond

var be = binary.BigEndian

// sent is a datagram, with the kind that its sender knows it to be.
type sent struct {
	at   time.Duration
	data []byte
	kind call.Kind
}

// noise stands for ciphertext. The same seed gives the same bytes.
func noise(seed, size int) []byte {
	var key [32]byte
	be.PutUint64(key[:], uint64(seed))
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(data)
	return data
}

// every makes count datagrams at a fixed period.
func every(period time.Duration, count int, kind call.Kind, build func(i int) []byte) []sent {
	flow := make([]sent, count)
	for i := range flow {
		flow[i] = sent{time.Duration(i) * period, build(i), kind}
	}
	return flow
}

func merge(flows ...[]sent) []sent {
	all := slices.Concat(flows...)
	slices.SortStableFunc(all, func(a, b sent) int { return cmp.Compare(a.at, b.at) })
	return all
}

func after(delay time.Duration, flow []sent) []sent {
	flow = slices.Clone(flow)
	for i := range flow {
		flow[i].at += delay
	}
	return flow
}

func wrap(flow []sent, wrapper func(i int, data []byte) []byte) []sent {
	flow = slices.Clone(flow)
	for i := range flow {
		flow[i].data = wrapper(i, flow[i].data)
	}
	return flow
}

// codec describes an RTP stream.
type codec struct {
	kind           call.Kind
	payloadType    byte
	clock, ticks   int // a second, and a frame
	packets, size  int // of a frame, and of a packet
	marksEachFrame bool
}

var (
	g711 = codec{call.Audio, 0, 8000, 160, 1, 172, false}
	opus = codec{call.Audio, 111, 48000, 960, 1, 90, false}
	h264 = codec{call.Video, 96, 90000, 3000, 9, 1200, true}
)

func (c codec) stream(source uint32, frames int) (flow []sent) {
	for i := range frames * c.packets {
		frame, part := i/c.packets, i%c.packets
		data := noise(int(source)<<16+i, c.size)
		data[0], data[1] = 0x80, c.payloadType
		if c.marksEachFrame && part == c.packets-1 {
			data[1] |= 0x80
		}
		// Both numbers soon wrap.
		be.PutUint16(data[2:], uint16(i-20))
		be.PutUint32(data[4:], uint32((frame-30)*c.ticks))
		be.PutUint32(data[8:], source*0x01020305)
		at := time.Duration(frame*c.ticks)*time.Second/time.Duration(c.clock) + time.Duration(part)*20*time.Microsecond
		flow = append(flow, sent{at, data, c.kind})
	}
	return flow
}

func stun(method uint16, attributes ...byte) []byte {
	header := be.AppendUint32(be.AppendUint16(be.AppendUint16(nil, method), uint16(len(attributes))), 0x2112a442)
	return slices.Concat(header, noise(1, 12), attributes)
}

func afterICE(flow []sent) []sent {
	return merge([]sent{{0, stun(1), call.Signalling}}, after(ms, flow))
}

func channelData(_ int, data []byte) []byte {
	return slices.Concat(be.AppendUint16([]byte{0x40, 1}, uint16(len(data))), data)
}

func sendIndication(_ int, data []byte) []byte {
	peer := []byte{0, 0x12, 0, 8, 0, 1, 2, 3, 4, 5, 6, 7}
	return stun(0x16, slices.Concat(peer, be.AppendUint16([]byte{0, 0x13}, uint16(len(data))), data, make([]byte, -len(data)&3))...)
}

// ownHeader puts a type, a counter and a constant in front.
func ownHeader(length int) func(int, []byte) []byte {
	return func(i int, data []byte) []byte {
		return slices.Concat(append(be.AppendUint16([]byte{5}, uint16(i)), noise(7, length)...)[:length], data)
	}
}

func dtls(contentType byte, i, size int) []byte {
	header := be.AppendUint64([]byte{contentType, 0xfe, 0xfd}, 1<<48|uint64(i))
	return slices.Concat(be.AppendUint16(header, uint16(size)), noise(i, size))
}

func transportStream(i int) []byte {
	data := noise(i, 7*188)
	for offset := 0; offset < len(data); offset += 188 {
		data[offset] = 0x47
	}
	return data
}

func words(seed, size int, header ...uint32) []byte {
	data := noise(seed, size)
	for i, word := range header {
		be.PutUint32(data[4*i:], word)
	}
	return data
}

func srt(i int) []byte {
	return words(i, 1332, uint32(5000+i), 0xc0000001+uint32(i), uint32(i*2000), 77)
}

func quic(i int) []byte {
	data := words(i, 1252, 0x40aabbcc, 0x8899aabb)
	data[0] |= data[20] & 0x3f
	return data
}

func wireGuard(i, size int) []byte {
	data := words(i, size, 0x04000000, 0x11882299)
	binary.LittleEndian.PutUint64(data[8:], uint64(i))
	return data
}

func observe(d *call.Detector, flow []sent) []call.Verdict {
	verdicts := make([]call.Verdict, len(flow))
	for i, p := range flow {
		verdicts[i] = d.Observe(time.Hour+p.at, p.data, len(p.data))
	}
	return verdicts
}

package packet_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/packet/packettest"
)

// mergeAll returns the runs that a merger makes of some IP packets.
func mergeAll(pool *packet.Pool, originals [][]byte) (runs []*packet.Packet) {
	var m packet.Merger
	for _, ip := range originals {
		p := pool.Copy(nil, ip)
		p.Parse(new(packet.Headers))
		if !m.Empty() {
			if m.Join(pool, p) {
				continue
			}
			runs = append(runs, m.Take())
		}
		if !m.Start(p) {
			runs = append(runs, p)
		}
	}
	if !m.Empty() {
		runs = append(runs, m.Take())
	}
	return runs
}

func TestMergedDatagramsSegmentIntoTheSameBytes(t *testing.T) {
	rapid.Check(t, segmentsIntoTheSameBytes)
}

func segmentsIntoTheSameBytes(t *rapid.T) {
	rarely := func(what string) bool { return rapid.IntRange(0, 20).Draw(t, what) == 7 }
	spec := packettest.Spec{ID: 65530}
	if rapid.Bool().Draw(t, "IPv6") {
		spec = packettest.Spec{From: "[fd00::1]:1", To: "[fd00::2]:2"}
	}
	size := rapid.IntRange(1, 1400).Draw(t, "size")
	var originals [][]byte
	for i := range rapid.IntRange(1, 100).Draw(t, "count") {
		spec.ID++
		next := spec
		next.Payload = bytes.Repeat([]byte{byte(i)}, size)
		switch {
		case rarely("another ID"):
			next.ID = 5
		case rarely("another mark"):
			next.TrafficClass = 3
		case rarely("another size"):
			next.Payload = append(next.Payload, 1)
		}
		ip := next.Bytes()
		if rarely("damaged") {
			ip[len(ip)-1] ^= 1
		}
		originals = append(originals, ip)
	}
	var pool packet.Pool
	var got [][]byte
	for _, run := range mergeAll(&pool, originals) {
		for run.Segments() > 1 {
			got = append(got, finishChecksum(pool.Cut(run, 1)))
		}
		if run.Offload.ChecksumStart == 0 {
			got = append(got, run.IP())
		} else {
			got = append(got, finishChecksum(run))
		}
	}
	if !bytes.Equal(bytes.Join(got, nil), bytes.Join(originals, nil)) {
		t.Fatal("the datagrams have changed")
	}
}

func TestARunOfDatagramsIsMergedUpToTheKernelsLimit(t *testing.T) {
	var originals [][]byte
	for id := range uint16(100) {
		originals = append(originals, packettest.Spec{ID: id, Length: 64}.Bytes())
	}
	if runs := mergeAll(new(packet.Pool), originals); len(runs) != 2 || runs[0].Segments() != 64 || runs[1].Length() != 36*64 {
		t.Errorf("%d runs, the first of %d", len(runs), runs[0].Segments())
	}
}

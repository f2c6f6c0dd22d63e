package capture_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/packet/packettest"
)

var (
	ipv4 = packettest.Spec{Length: 100}.Bytes()
	ipv6 = packettest.Spec{From: "[2001:db8::1]:1", To: "[2001:db8::2]:2", Length: 120}.Bytes()
)

const macs = "020000000001 020000000002 "

func framed(header string, ip []byte) []byte {
	link, _ := hex.DecodeString(strings.ReplaceAll(header, " ", ""))
	return append(link, ip...)
}

// pcap writes version 2.minor, with each frame at 7.000009 s.
func pcap(order binary.AppendByteOrder, minor uint16, link layers.LinkType, frames ...[]byte) []byte {
	file := order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, 0xa1b2c3d4), 2), minor)
	words := func(all ...uint32) {
		for _, word := range all {
			file = order.AppendUint32(file, word)
		}
	}
	words(0, 0, 65535, uint32(link))
	for _, frame := range frames {
		words(7, 9, uint32(len(frame)), uint32(len(frame)))
		file = append(file, frame...)
	}
	return file
}

// pcapng has an Ethernet interface with an IPv4 packet, and a raw one with IPv6.
func pcapng(t testing.TB) []byte {
	var file bytes.Buffer
	writer, err := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
	if err == nil {
		_, err = writer.AddInterface(pcapgo.NgInterface{LinkType: layers.LinkTypeRaw})
	}
	for i, frame := range [][]byte{framed(macs+"0800", ipv4), ipv6} {
		info := gopacket.CaptureInfo{Timestamp: time.Unix(7, 9000), CaptureLength: len(frame), Length: len(frame), InterfaceIndex: i}
		err = errors.Join(err, writer.WritePacket(info, frame))
	}
	if err = errors.Join(err, writer.Flush()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func gzipped(file []byte) []byte {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(file)
	_ = writer.Close()
	return zipped.Bytes()
}

func readAll(file []byte) (records []capture.Record, err error) {
	reader, err := capture.NewReader(bytes.NewReader(file))
	for err == nil {
		var record capture.Record
		if err = reader.Read(&record); err == nil {
			record.IP = slices.Clone(record.IP)
			records = append(records, record)
		}
	}
	return records, err
}

func TestFindsIPBehindEachLinkHeader(t *testing.T) {
	for name, c := range map[string]struct {
		link   layers.LinkType
		header string
		ip     []byte
	}{
		"ethernet":       {1, macs + "0800", ipv4},
		"two VLAN tags":  {1, macs + "88a8 0001 8100 0002 86dd", ipv6},
		"PPPoE in VLAN":  {1, macs + "8100 0007 8864 1100 0001 0066 0021", ipv4},
		"two labels":     {1, macs + "8847 00010040 00020140", ipv6},
		"SNAP":           {1, macs + "006c aaaa03 000000 0800", ipv4},
		"cooked":         {113, "0000 0001 0006 0200000000010000 0800", ipv4},
		"cooked v2":      {276, "86dd 0000 00000002 0001 00 06 0200000000010000", ipv6},
		"raw":            {101, "", ipv6},
		"loopback":       {0, "1e000000", ipv6},
		"PPP":            {9, "ff03 0057", ipv6},
		"compressed PPP": {9, "21", ipv4},
	} {
		const trailer = "\x00\x00\xde\xad"
		records, err := readAll(pcap(binary.LittleEndian, 4, c.link, append(framed(c.header, c.ip), trailer...)))
		if !errors.Is(err, io.EOF) || len(records) != 1 || !bytes.Equal(records[0].IP, c.ip) || records[0].Length != len(c.ip) {
			t.Errorf("%s: %+v, %v", name, records, err)
		}
	}
}

func TestOtherProtocolsAreRecordsWithoutIP(t *testing.T) {
	arp, lcp := framed(macs+"0806", ipv4), framed(macs+"8864 1100 0001 0066 c021", ipv4)
	records, _ := readAll(pcap(binary.LittleEndian, 4, 1, arp, lcp, arp[:5], nil))
	if len(records) != 4 || slices.ContainsFunc(records, func(r capture.Record) bool { return r.IP != nil }) {
		t.Errorf("%+v", records)
	}
}

func containers(t testing.TB) map[string][]byte {
	return map[string][]byte{
		"little-endian":    pcap(binary.LittleEndian, 4, 101, ipv4, ipv6),
		"old, big-endian":  pcap(binary.BigEndian, 1, 101, ipv4, ipv6),
		"gzipped":          gzipped(pcap(binary.LittleEndian, 4, 101, ipv4, ipv6)),
		"two interfaces":   pcapng(t),
		"the same gzipped": gzipped(pcapng(t)),
	}
}

func TestReadsEachContainer(t *testing.T) {
	for name, file := range containers(t) {
		records, err := readAll(file)
		if !errors.Is(err, io.EOF) || len(records) != 2 || !bytes.Equal(records[0].IP, ipv4) || !bytes.Equal(records[1].IP, ipv6) ||
			!records[1].Time.Equal(time.Unix(7, 9000)) {
			t.Errorf("%s: %+v, %v", name, records, err)
		}
	}
}

func TestACutInsideTheLastRecordIsNoEnd(t *testing.T) {
	const recordHeader = 16
	for name, file := range containers(t) {
		for missing := 1; missing < len(ipv6)+recordHeader && missing < len(file); missing++ {
			if _, err := readAll(file[:len(file)-missing]); errors.Is(err, io.EOF) {
				t.Errorf("%s without its last %d bytes passes for whole", name, missing)
			}
		}
	}
}

func TestOtherFilesAreNoCapture(t *testing.T) {
	for _, file := range [][]byte{nil, []byte("x"), []byte("upload = '1mbit'\n"), gzipped([]byte("some text"))} {
		if _, err := readAll(file); !errors.Is(err, capture.ErrNotCapture) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	frames := slices.Repeat([][]byte{framed(macs+"8100 0007 8864 1100 0001 0066 0021", ipv4)}, 200)
	reader, err := capture.NewReader(bytes.NewReader(pcap(binary.LittleEndian, 4, 1, frames...)))
	if err != nil {
		t.Fatal(err)
	}
	var record capture.Record
	if n := testing.AllocsPerRun(100, func() { err = reader.Read(&record) }); n != 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
}

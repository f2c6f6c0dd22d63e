// Package capture reads the IP packets in pcap and pcapng files, without
// allocating for a packet.
package capture

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

const (
	bufferBytes = 256 << 10
	// largestRecord is above what Linux offloads (512 KiB), and keeps a damaged
	// length from claiming gigabytes.
	largestRecord = 1 << 20

	magicLength = 4
	gzipMagic   = "\x1f\x8b"
	pcapngMagic = 0x0a0d0d0a

	pcapMinorVersion = 6 // its offset in the file
)

// ErrNotCapture is returned for input in any other format.
var ErrNotCapture = errors.New("not a capture: it starts like neither pcap nor pcapng; record one with tcpdump -w, or convert it with editcap")

// Record is one entry of a capture.
type Record struct {
	// Time is zero where the file gives none.
	Time time.Time
	Link layers.LinkType
	// UnknownLink says that the link type is none that this package decodes.
	UnknownLink bool
	// IP is the captured part of the outermost IP packet, or nil if there is
	// none. It is valid until the next record is read.
	IP []byte
	// Length is that packet's length on the wire.
	Length int
	// StatedLength is what its header says. It is less where an offload has left
	// the field at zero.
	StatedLength int
}

// Reader reads a capture as a stream.
type Reader struct {
	source gopacket.ZeroCopyPacketDataSource
	link   layers.LinkType // in pcapng, each record has its own
	zip    *unzipper
}

// unzipper remembers how a gzip stream ended, since gopacket takes one that is
// cut off between two pcapng blocks for whole.
type unzipper struct {
	stream io.Reader
	cutOff bool
}

func (u *unzipper) Read(buffer []byte) (int, error) {
	n, err := u.stream.Read(buffer)
	u.cutOff = errors.Is(err, io.ErrUnexpectedEOF)
	return n, err
}

// NewReader reads the header of a capture, which may be compressed with gzip.
func NewReader(r io.Reader) (*Reader, error) {
	input, zip := bufio.NewReaderSize(r, bufferBytes), &unzipper{}
	magic, err := input.Peek(magicLength)
	if err == nil && string(magic[:len(gzipMagic)]) == gzipMagic {
		if zip.stream, err = gzip.NewReader(input); err != nil {
			return nil, headerError(err)
		}
		input = bufio.NewReaderSize(zip, bufferBytes)
		magic, err = input.Peek(magicLength)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, ErrNotCapture
	case err != nil:
		return nil, headerError(err)
	case binary.BigEndian.Uint32(magic) == pcapngMagic:
		source, err := pcapgo.NewNgReader(input, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		if err != nil {
			return nil, headerError(err)
		}
		return &Reader{source: source, zip: zip}, nil
	case isPcap(binary.BigEndian.Uint32(magic)):
		return newPcapReader(input, binary.BigEndian, zip)
	case isPcap(binary.LittleEndian.Uint32(magic)):
		return newPcapReader(input, binary.LittleEndian, zip)
	}
	return nil, ErrNotCapture
}

func newPcapReader(input *bufio.Reader, order binary.ByteOrder, zip *unzipper) (*Reader, error) {
	// gopacket insists on version 2.4, though older ones differ only for snapped packets.
	if header, err := input.Peek(pcapMinorVersion + 2); err == nil {
		order.PutUint16(header[pcapMinorVersion:], 4)
	}
	source, err := pcapgo.NewReader(input)
	if err != nil {
		return nil, headerError(err)
	}
	source.SetSnaplen(largestRecord)
	return &Reader{source: source, link: source.LinkType(), zip: zip}, nil
}

func isPcap(magic uint32) bool {
	const microseconds, nanoseconds = 0xa1b2c3d4, 0xa1b23c4d
	return magic == microseconds || magic == nanoseconds
}

func headerError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the capture is cut off inside its header; copy or record it again")
	}
	return fmt.Errorf("cannot read the capture's header: %w", err)
}

// Read fills in the next record. It returns [io.EOF] after the last, and
// [io.ErrUnexpectedEOF] where the file is cut off.
func (r *Reader) Read(record *Record) error {
	frame, info, err := r.source.ZeroCopyReadPacketData()
	if err != nil {
		// A length with the end is that of a record with nothing behind its header.
		if errors.Is(err, io.EOF) && (info.CaptureLength > 0 || r.zip.cutOff) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	*record = Record{Time: info.Timestamp, Link: r.link}
	if len(info.AncillaryData) > 0 {
		record.Link, _ = info.AncillaryData[0].(layers.LinkType)
	}
	ip, known := behindLink(record.Link, frame)
	record.UnknownLink = !known
	if record.StatedLength, record.Length = ipLength(ip, info.Length-(len(frame)-len(ip))); record.Length > 0 {
		record.IP = ip[:min(len(ip), record.Length)]
	}
	return nil
}

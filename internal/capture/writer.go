package capture

import (
	"bufio"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// tcpdumpSnapLength is the largest that readers commonly accept.
const tcpdumpSnapLength = 262144

// Writer writes a pcap file of raw IP with nanosecond timestamps.
type Writer struct {
	// buffer keeps the first error, and Flush reports it.
	buffer *bufio.Writer
	file   *pcapgo.Writer
}

// NewWriter starts a file.
func NewWriter(w io.Writer) *Writer {
	buffer := bufio.NewWriterSize(w, bufferBytes)
	file := pcapgo.NewWriterNanos(buffer)
	_ = file.WriteFileHeader(tcpdumpSnapLength, layers.LinkTypeRaw)
	return &Writer{buffer, file}
}

// Write adds an IP packet, of which only the first bytes are known.
func (w *Writer) Write(at time.Time, ip []byte, known int) {
	_ = w.file.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: known, Length: len(ip)}, ip[:known])
}

// Flush completes the file, and returns the first error of any write.
func (w *Writer) Flush() error { return w.buffer.Flush() }

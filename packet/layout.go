package packet

import "encoding/binary"

// IP protocol numbers (IANA).
const (
	ICMP    = 1
	TCP     = 6
	UDP     = 17
	DCCP    = 33
	ICMPv6  = 58
	SCTP    = 132
	UDPLite = 136

	hopByHopOptions    = 0
	routingHeader      = 43
	fragmentHeader     = 44
	destinationOptions = 60
)

// Offsets and masks in an IPv4 header (RFC 791 section 3.1).
const (
	ipv4TypeOfService = 1
	ipv4TotalLength   = 2
	ipv4ID            = 4
	ipv4Fragment      = 6
	ipv4TimeToLive    = 8
	ipv4Protocol      = 9
	ipv4Checksum      = 10
	ipv4Source        = 12
	ipv4Destination   = 16
	ipv4HeaderLength  = 20

	ipv4MoreFragments  = 0x2000
	ipv4FragmentOffset = 0x1fff
)

// Offsets and masks in IPv6 headers (RFC 8200 sections 3 and 4).
const (
	ipv6PayloadLength = 4
	ipv6NextHeader    = 6
	ipv6HopLimit      = 7
	ipv6Source        = 8
	ipv6Destination   = 24
	ipv6HeaderLength  = 40

	extensionUnit      = 8
	ipv6Fragment       = 2
	ipv6FragmentID     = 4
	ipv6MoreFragments  = 0x0001
	ipv6FragmentOffset = 0xfff8
)

// Offsets and flags in TCP (RFC 9293 section 3.1) and UDP (RFC 768) headers.
const (
	sourcePort      = 0
	destinationPort = 2
	portsLength     = 4

	tcpSequence     = 4
	tcpDataOffset   = 12
	tcpFlags        = 13
	tcpChecksum     = 16
	tcpHeaderLength = 20

	tcpFIN = 0x01
	tcpPSH = 0x08
	tcpCWR = 0x80

	udpLength   = 4
	udpChecksum = 6
	// UDPHeaderLength is the length of a UDP header.
	UDPHeaderLength = 8
)

// The ICMP messages of ping (RFC 792, RFC 4443 section 4).
const (
	EchoReply     = 0
	EchoRequest   = 8
	EchoRequestV6 = 128
	EchoReplyV6   = 129

	echoID           = 4
	echoHeaderLength = 8
)

// header is a run of big-endian fields.
type header []byte

func (h header) uint16At(offset int) uint16 { return binary.BigEndian.Uint16(h[offset:]) }
func (h header) uint32At(offset int) uint32 { return binary.BigEndian.Uint32(h[offset:]) }

func (h header) setUint16(offset int, v uint16) { binary.BigEndian.PutUint16(h[offset:], v) }
func (h header) setUint32(offset int, v uint32) { binary.BigEndian.PutUint32(h[offset:], v) }

func (h header) isIPv4() bool { return len(h) >= ipv4HeaderLength && h[0]>>4 == 4 }
func (h header) isIPv6() bool { return len(h) >= ipv6HeaderLength && h[0]>>4 == 6 }

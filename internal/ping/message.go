package ping

import (
	"encoding/binary"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// The layout of echo and timestamp messages (RFC 792, 4443). The token is an
// echo's data, or the originate timestamp; either comes back unchanged.
const (
	idOffset, sequenceOffset, tokenOffset, receiveOffset = 4, 6, 8, 12
	echoLength, timestampLength                          = 12, 20
)

// request returns a message of a type. The kernel fills in the checksum of ICMPv6.
func request(kind icmp.Type, id, sequence uint16, token uint32) ([]byte, error) {
	data := binary.BigEndian.AppendUint32(nil, token)
	if kind == ipv4.ICMPTypeTimestamp {
		data = append(data, make([]byte, timestampLength-echoLength)...)
	}
	return (&icmp.Message{Type: kind, Body: &icmp.Echo{ID: int(id), Seq: int(sequence), Data: data}}).Marshal(nil)
}

// answer is a reply as it was read.
type answer struct {
	id, sequence uint16
	token        uint32
	stamp        time.Duration
	stamped      bool
}

// parseAnswer reads what a raw socket gives: for IPv4, that starts with the IP header.
func parseAnswer(data []byte, overIPv4 bool) (a answer, ok bool) {
	echoReply := byte(ipv6.ICMPTypeEchoReply)
	if overIPv4 {
		header, err := ipv4.ParseHeader(data)
		if err != nil {
			return a, false
		}
		data, echoReply = data[header.Len:], byte(ipv4.ICMPTypeEchoReply)
	}
	switch {
	case len(data) >= echoLength && data[0] == echoReply:
	case len(data) >= timestampLength && overIPv4 && data[0] == byte(ipv4.ICMPTypeTimestampReply):
		a.stamp, a.stamped = time.Duration(binary.BigEndian.Uint32(data[receiveOffset:]))*time.Millisecond, true
	default:
		return a, false
	}
	a.id, a.sequence = binary.BigEndian.Uint16(data[idOffset:]), binary.BigEndian.Uint16(data[sequenceOffset:])
	a.token = binary.BigEndian.Uint32(data[tokenOffset:])
	return a, true
}

// onlyID is a socket filter, so that other programs' pings wake nobody.
func onlyID(id uint16, overIPv4 bool) ([]bpf.RawInstruction, error) {
	var findICMP bpf.Instruction = bpf.LoadConstant{Dst: bpf.RegX}
	if overIPv4 {
		findICMP = bpf.LoadMemShift{}
	}
	return bpf.Assemble([]bpf.Instruction{
		findICMP,
		bpf.LoadIndirect{Off: idOffset, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(id), SkipFalse: 1},
		bpf.RetConstant{Val: longestReply},
		bpf.RetConstant{},
	})
}

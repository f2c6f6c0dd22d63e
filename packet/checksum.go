package packet

// replaceInSum returns a one's complement sum after one of its terms has
// changed (RFC 1624 section 3).
func replaceInSum(sum, before, after uint16) uint16 {
	return fold(uint32(sum) + uint32(^before) + uint32(after))
}

func fold(sum uint32) uint16 {
	sum = sum>>16 + sum&0xffff
	return uint16(sum + sum>>16)
}

// sumOf returns the one's complement sum of big-endian words (RFC 1071).
func sumOf(data header) uint16 {
	var sum uint64
	for ; len(data) >= 4; data = data[4:] {
		sum += uint64(data.uint32At(0))
	}
	var last [4]byte
	copy(last[:], data)
	sum += uint64(header(last[:]).uint32At(0))
	return fold(uint32(fold(uint32(sum))) + uint32(sum>>32))
}

// updateIPv4 sets a 16-bit word of an IPv4 header and keeps its checksum right.
func (h header) updateIPv4(offset int, v uint16) {
	h.setUint16(ipv4Checksum, ^replaceInSum(^h.uint16At(ipv4Checksum), h.uint16At(offset), v))
	h.setUint16(offset, v)
}

func pseudoHeaderSum(h *Headers, transportLength int) uint16 {
	// The prefix of a mapped IPv4 address sums to 0xffff, which is zero.
	return fold(uint32(h.Protocol) + uint32(transportLength) + uint32(sumOf(h.Source[:])) + uint32(sumOf(h.Destination[:])))
}

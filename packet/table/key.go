package table

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// A key is hashed and compared as plain bytes, two words at a time, which is
// three times as fast as Go's own functions for any type. The last pair
// overlaps the one before where the size is no multiple of 16.
const pairBytes, longestKey = 16, 3 * pairBytes

// secret is what keeps strangers from choosing keys that collide.
type secret [7]uint64

func newSecret() (s secret) {
	for i := range s {
		s[i] = rand.Uint64() // from ChaCha8, seeded by the kernel
	}
	return s
}

func word(key unsafe.Pointer, offset uintptr) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(key, offset))[:])
}

// mix folds a 128-bit product, as wyhash and Go's portable hash do.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func hashOf[K any](s *secret, key *K) uint32 {
	k, size := unsafe.Pointer(key), unsafe.Sizeof(*key)
	hash := mix(word(k, size-pairBytes)^s[0], word(k, size-8)^s[1])
	if size > pairBytes {
		hash ^= mix(word(k, 0)^s[2], word(k, 8)^s[3])
	}
	if size > 2*pairBytes {
		hash ^= mix(word(k, 16)^s[4], word(k, 24)^s[5])
	}
	return uint32(mix(hash, s[6]|1))
}

func differ(a, b unsafe.Pointer, offset uintptr) uint64 {
	return word(a, offset) ^ word(b, offset) | (word(a, offset+8) ^ word(b, offset+8))
}

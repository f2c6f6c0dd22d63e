package packet

import "math/bits"

const (
	smallestBuffer = 64
	largestBuffer  = Headroom + MaxLinkHeader + MaxLength
	// Four sizes to each doubling waste a fifth of a buffer at most.
	sizeClasses = 42
	// slabBytes is how much is allocated at a time for small buffers.
	slabBytes = 32 << 10
	// spareBytes is how much may lie idle in one size while another grows.
	spareBytes = 2 << 20
)

// Pool recycles packets. It grows as packets are held, and gives each a buffer
// close to its size. The zero value is ready to use.
type Pool struct {
	free [sizeClasses]struct {
		first *Packet
		count int
	}
	// landing is where a device reads the next frame, of unknown size.
	landing *Packet
}

// Copy returns a packet with a copy of the link-layer header and IP packet,
// which must not exceed [MaxLinkHeader] and [MaxLength].
func (pool *Pool) Copy(link, ip []byte) *Packet {
	p := pool.get(len(link), len(ip))
	copy(p.buffer[Headroom:], link)
	copy(p.buffer[p.start:], ip)
	return p
}

// Landing returns a buffer for the largest frame, headroom included. After
// filling it, call [Pool.Landed].
func (pool *Pool) Landing() []byte {
	if pool.landing == nil {
		pool.landing = pool.get(MaxLinkHeader, MaxLength)
	}
	return pool.landing.buffer
}

// Landed returns the first n bytes of the landing buffer as a packet whose
// link-layer header is linkLength long. A small one is copied out, so that it
// does not pin a large buffer.
func (pool *Pool) Landed(n, linkLength int) *Packet {
	p, start := pool.landing, Headroom+linkLength
	if n < largestBuffer*3/4 {
		return pool.Copy(p.buffer[Headroom:start], p.buffer[start:n])
	}
	pool.landing = nil
	p.reset(linkLength, n-start)
	return p
}

// Release takes a packet back. The caller must not use it again.
func (pool *Pool) Release(p *Packet) {
	free := &pool.free[p.sizeClass]
	p.next, free.first = free.first, p
	free.count++
}

func (pool *Pool) get(linkLength, ipLength int) *Packet {
	class := sizeClassOf(Headroom + linkLength + ipLength)
	free := &pool.free[class]
	if free.first == nil {
		pool.grow(class)
	}
	p := free.first
	free.first = p.next
	free.count--
	p.reset(linkLength, ipLength)
	return p
}

func (p *Packet) reset(linkLength, ipLength int) {
	p.next, p.Arrived, p.Offload, p.Tag, p.Missing, p.NotIP = nil, 0, Offload{}, Tag{}, 0, false
	p.Signalling, p.Mark, p.Urgent = false, 0, false
	p.segments, p.transport, p.headerLength, p.udpHeaders, p.wellFormed = 1, 0, 0, 0, false
	p.linkLength, p.start = uint8(linkLength), uint32(Headroom+linkLength)
	p.buffer = p.buffer[:int(p.start)+ipLength]
}

func (pool *Pool) grow(class int) {
	// Traffic that moves from size to size would otherwise leave a bucket's
	// worth of buffers behind in each.
	for other := range pool.free {
		if free := &pool.free[other]; free.count*bufferSize(other) > spareBytes {
			free.first, free.count = nil, 0
		}
	}
	size := bufferSize(class)
	packets := make([]Packet, max(1, slabBytes/size))
	slab := make([]byte, len(packets)*size)
	for i := range packets {
		packets[i].buffer = slab[i*size : i*size : (i+1)*size]
		packets[i].sizeClass = uint8(class)
		pool.Release(&packets[i])
	}
}

// sizeClassOf returns the class of the smallest buffer that holds n bytes.
func sizeClassOf(n int) int {
	if n <= smallestBuffer {
		return 0
	}
	doublings := bits.Len(uint(n-1) / (2 * smallestBuffer))
	return 4*doublings + (n-1)>>(doublings+4) - 3
}

func bufferSize(class int) int {
	return min((4+class%4)<<(class/4+4), largestBuffer)
}

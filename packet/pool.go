package packet

import (
	"math/bits"
	"unsafe"
)

const (
	smallestBuffer = 64
	largestBuffer  = Headroom + MaxLinkHeader + MaxLength
	// Four sizes to each doubling waste a fifth of a buffer at most.
	sizeClasses = 42
	// growthBytes is how much is allocated at a time for small buffers.
	growthBytes = 8 << 10
	// The pool may own so much more than was ever held at once, or this part of that.
	spareBytes, spareDivisor = 3 << 20, 8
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
	// The bytes of all packets, and of those that are not in a free list.
	owned, held int64
	mostHeld    int64 // at any time when the pool had to grow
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
	pool.held -= p.memory()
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
	pool.held += p.memory()
	p.reset(linkLength, ipLength)
	return p
}

func (p *Packet) reset(linkLength, ipLength int) {
	p.next, p.Arrived, p.Offload, p.Tag, p.Missing, p.NotIP = nil, 0, Offload{}, Tag{}, 0, false
	p.Signalling, p.Mark, p.Urgent, p.Opening = false, 0, false, false
	p.segments, p.transport, p.headerLength, p.udpHeaders, p.wellFormed = 1, 0, 0, 0, false
	p.linkLength, p.start = uint8(linkLength), uint32(Headroom+linkLength)
	p.buffer = p.buffer[:int(p.start)+ipLength]
}

// Held returns the memory that the packets take which have not been released.
func (pool *Pool) Held() int64 { return pool.held }

// grow allocates each packet on its own: in a slab, one that stays in use would
// keep all the others from being collected.
func (pool *Pool) grow(class int) {
	pool.trim()
	size := bufferSize(class)
	for range max(1, growthBytes/size) {
		p := &Packet{buffer: make([]byte, 0, size), sizeClass: uint8(class)}
		pool.owned, pool.held = pool.owned+p.memory(), pool.held+p.memory()
		pool.Release(p)
	}
}

// trim gives up the sizes with the most idle memory. Traffic that moves from
// size to size would otherwise leave a bucket's worth of buffers behind in each.
func (pool *Pool) trim() {
	pool.mostHeld = max(pool.mostHeld, pool.held)
	for pool.owned-pool.mostHeld > max(spareBytes, pool.mostHeld/spareDivisor) {
		largest, most := 0, int64(0)
		for class, free := range pool.free {
			if free.count > 0 && int64(free.count)*free.first.memory() > most {
				largest, most = class, int64(free.count)*free.first.memory()
			}
		}
		pool.free[largest].first, pool.free[largest].count = nil, 0
		pool.owned -= most
	}
}

func (p *Packet) memory() int64 { return int64(cap(p.buffer)) + int64(unsafe.Sizeof(*p)) }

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

// Package table is a bounded hash table for state that packets create: flows,
// hosts, datagrams. Strangers choose its keys, so the hash is seeded in secret,
// and no operation moves an entry or looks at more than a few: the table grows
// by one chain at a time (Litwin's linear hashing).
package table

import (
	"math"
	"time"
	"unsafe"
)

const (
	// chunkEntries is how many entries are allocated at a time.
	chunkEntries = 1024
	// Most chains are empty, as each entry passed on the way is a cache miss.
	chainsPerEntry = 4
	chunkChains    = chunkEntries * chainsPerEntry
	// Each insertion looks at more entries than it adds, so expired ones
	// cannot pile up. A full table looks harder.
	usualSweep, fullSweep = 2, 16
	// Eviction looks at so many entries at most, and averages over so many.
	longestSearch, averagedEntries = 64, 1024

	// MostEntries is the highest limit that a table can have.
	MostEntries = math.MaxInt32 / chainsPerEntry

	vacant = time.Duration(math.MinInt64)
)

// Entry is a key with its state. Its address is stable until it expires.
type Entry[K comparable, V any] struct {
	// Expires is the time after which the table may forget the entry. The
	// user keeps it up to date.
	Expires time.Duration
	next    uint32 // in the chain or the free list; entries are numbered from 1
	hash    uint32
	number  uint32
	Key     K
	Value   V
}

// Number returns what [Table.At] knows the entry by. It is never zero.
func (e *Entry[K, V]) Number() uint32 { return e.number }

// Has reports whether the entry is for a key.
func (e *Entry[K, V]) Has(key *K) bool {
	a, b, size := unsafe.Pointer(&e.Key), unsafe.Pointer(key), unsafe.Sizeof(*key)
	return differ(a, b, size-pairBytes) == 0 && (size <= pairBytes || differ(a, b, 0) == 0) && (size <= 2*pairBytes || differ(a, b, pairBytes) == 0)
}

// Table maps keys to entries, and takes memory as they are added.
type Table[K comparable, V any] struct {
	secret secret
	chunks []*chunk[K, V]

	limit, live, allocated uint32
	free, chains, mask     uint32
	hand                   uint32 // the entry that was swept last
	// usualLife is the average time left to the entries that eviction has looked at.
	usualLife time.Duration
}

// chunk holds entries, and heads of chains.
type chunk[K comparable, V any] struct {
	entries [chunkEntries]Entry[K, V]
	chains  [chunkChains]uint32
}

// New returns a table for up to limit entries. A key must be 16 to 48 bytes
// without padding or pointers.
func New[K comparable, V any](limit int) *Table[K, V] {
	if size := unsafe.Sizeof(*new(K)); size < pairBytes || size > longestKey {
		panic("table: a key must be 16 to 48 bytes")
	}
	return &Table[K, V]{secret: newSecret(), limit: uint32(limit)}
}

// Len returns the number of entries, expired ones included until they are swept.
func (t *Table[K, V]) Len() int { return int(t.live) }

// Use is how full a table is.
type Use struct{ Entries, Limit int }

// Use returns [Table.Len] with the limit.
func (t *Table[K, V]) Use() Use { return Use{int(t.live), int(t.limit)} }

// Find returns the entry for a key, or nil.
func (t *Table[K, V]) Find(now time.Duration, key *K) *Entry[K, V] {
	if e := t.lookUp(hashOf(&t.secret, key), key); e != nil && e.Expires >= now {
		return e
	}
	return nil
}

// Get returns the entry for a key. If there is none it adds a fresh one, with a
// zero value, that expires now; when the table is full it returns nil.
func (t *Table[K, V]) Get(now time.Duration, key *K) (e *Entry[K, V], fresh bool) {
	return t.get(now, key, false)
}

// Full reports whether another key would need the place of an entry.
func (t *Table[K, V]) Full() bool { return t.live == t.limit }

// Take is Get for a cache: a full table gives up an entry that is soon to expire.
func (t *Table[K, V]) Take(now time.Duration, key *K) (e *Entry[K, V], fresh bool) {
	return t.get(now, key, true)
}

// Reclaim frees one of the next few entries that expires before a time, if there is one.
func (t *Table[K, V]) Reclaim(before time.Duration) {
	for live, looks := t.live, 0; t.live == live && looks < fullSweep; looks++ {
		t.Sweep(before, 1)
	}
}

func (t *Table[K, V]) get(now time.Duration, key *K, evicting bool) (e *Entry[K, V], fresh bool) {
	hash := hashOf(&t.secret, key)
	if e = t.lookUp(hash, key); e == nil {
		if e = t.add(now, hash, evicting); e == nil {
			return nil, false
		}
	} else if e.Expires >= now {
		return e, false
	}
	var zero V
	e.Expires, e.Key, e.Value = now, *key, zero
	return e, true
}

// evict frees the next entry that has no more time left than is usual.
func (t *Table[K, V]) evict(now time.Duration) {
	victim, least := uint32(0), time.Duration(math.MaxInt64)
	for range longestSearch {
		number := t.advance()
		life := t.at(number).Expires - now
		if t.usualLife += (life - t.usualLife) / averagedEntries; life <= least {
			victim, least = number, life
		}
		if life <= t.usualLife+averagedEntries { // the average is rounded by that much
			break
		}
	}
	t.remove(victim)
}

// Sweep looks at the next n entries and frees those that have expired.
func (t *Table[K, V]) Sweep(now time.Duration, n int) {
	if t.live == 0 {
		return
	}
	for range min(n, int(t.allocated)) {
		number := t.advance()
		if expires := t.at(number).Expires; expires < now && expires != vacant {
			t.remove(number)
		}
	}
}

// At returns the entry with a number from 1, which may have expired or be
// vacant, or nil past the last.
func (t *Table[K, V]) At(number uint32) *Entry[K, V] {
	if number > t.allocated {
		return nil
	}
	return t.at(number)
}

func (t *Table[K, V]) at(number uint32) *Entry[K, V] {
	return &t.chunks[(number-1)/chunkEntries].entries[(number-1)%chunkEntries]
}

func (t *Table[K, V]) advance() uint32 {
	if t.hand == t.allocated {
		t.hand = 0
	}
	t.hand++
	return t.hand
}

func (t *Table[K, V]) add(now time.Duration, hash uint32, evicting bool) *Entry[K, V] {
	switch {
	case t.live < t.limit:
		t.Sweep(now, usualSweep)
	case evicting:
		t.evict(now)
	default:
		if t.Sweep(now, fullSweep); t.live == t.limit {
			return nil
		}
	}
	number := t.free
	if number != 0 {
		t.free = t.at(number).next
	} else {
		t.grow()
		number = t.allocated
	}
	t.live++
	t.at(number).hash, t.at(number).number = hash, number
	t.link(number)
	return t.at(number)
}

package table

import (
	"math/bits"
)

// chain uses one bit of the hash fewer where the chain for all of them is yet to come.
func (t *Table[K, V]) chain(hash uint32) *uint32 {
	i := hash & t.mask
	if i >= t.chains {
		i = hash & (t.mask >> 1)
	}
	return &t.chunks[i/chunkChains].chains[i%chunkChains]
}

// grow adds an entry and its chains.
func (t *Table[K, V]) grow() {
	if t.allocated%chunkEntries == 0 {
		t.chunks = append(t.chunks, new(chunk[K, V]))
	}
	t.allocated++
	for range chainsPerEntry {
		t.split()
	}
}

// split adds a chain, which takes its part of an older one.
func (t *Table[K, V]) split() {
	var n uint32
	if t.chains > 0 {
		older := t.chain(t.chains)
		n, *older = *older, 0
	}
	t.mask = 1<<bits.Len32(t.chains) - 1
	t.chains++
	for n != 0 {
		next := t.at(n).next
		t.link(n)
		n = next
	}
}

func (t *Table[K, V]) link(number uint32) {
	e := t.at(number)
	chain := t.chain(e.hash)
	e.next, *chain = *chain, number
}

func (t *Table[K, V]) lookUp(hash uint32, key *K) *Entry[K, V] {
	if t.live == 0 {
		return nil
	}
	for n := *t.chain(hash); n != 0; {
		e := t.at(n)
		if e.hash == hash && e.Has(key) {
			return e
		}
		n = e.next
	}
	return nil
}

func (t *Table[K, V]) remove(number uint32) {
	e := t.at(number)
	link := t.chain(e.hash)
	for *link != number {
		link = &t.at(*link).next
	}
	*link = e.next
	var none K
	e.Expires, e.next, e.Key = vacant, t.free, none
	t.free = number
	t.live--
}

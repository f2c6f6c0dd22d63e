package table_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-shaper/weir/packet/table"
)

func keyOf(n int) *[2]int64 { return &[2]int64{1: int64(n)} }

func TestTableRemembersWhatAMapDoesUntilItExpires(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 12
		subject, expiries := table.New[[2]int64, int](limit), map[int]time.Duration{}
		var now time.Duration
		for range 200 {
			now += time.Duration(rapid.IntRange(0, 3).Draw(t, "step"))
			for key, expires := range expiries {
				if expires < now {
					delete(expiries, key)
				}
			}
			key := rapid.IntRange(1, 30).Draw(t, "key")
			_, known := expiries[key]
			if found := subject.Find(now, keyOf(key)) != nil; found != known {
				t.Fatalf("key %d: found %v, known %v", key, found, known)
			}
			e, fresh := subject.Get(now, keyOf(key))
			if full := !known && len(expiries) == limit; full != (e == nil) {
				t.Fatalf("entry %v with %d live", e, len(expiries))
			} else if full {
				continue
			}
			if fresh == known || known && e.Value != key || fresh && e.Value != 0 {
				t.Fatalf("key %d: fresh %v, known %v, value %d", key, fresh, known, e.Value)
			}
			e.Value, e.Expires = key, now+time.Duration(rapid.IntRange(0, 100).Draw(t, "life"))
			expiries[key] = e.Expires
		}
	})
}

func TestFullCacheKeepsTheEntryInUse(t *testing.T) {
	cache, busy := table.New[[2]int64, int](1000), -1
	for key := range 100_000 {
		now := time.Duration(key) * time.Microsecond
		e, fresh := cache.Take(now, keyOf(busy))
		if fresh != (key == 0) {
			t.Fatalf("lost after %d other keys", key)
		}
		e.Expires = now + time.Hour
		e, _ = cache.Take(now, keyOf(key))
		e.Expires = now + time.Hour
	}
	if cache.Len() != 1000 {
		t.Errorf("%d entries", cache.Len())
	}
}

func TestGrowingTableLosesNoEntry(t *testing.T) {
	subject := table.New[[2]int64, int](5000)
	for key := range 5000 {
		e, _ := subject.Get(0, keyOf(key))
		e.Value = key
		for _, earlier := range []int{0, key / 3, key / 2, key} {
			if e := subject.Find(0, keyOf(earlier)); e == nil || e.Value != earlier {
				t.Fatalf("key %d is %v after %d", earlier, e, key)
			}
		}
	}
}

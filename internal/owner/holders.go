package owner

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/time/rate"
)

const (
	// Searching /proc may take a quarter of a core, and this much at first.
	searchShare, searchBurst = time.Second / 4, 250 * time.Millisecond
	mostPaused               = 64
)

// holders finds the process that has a socket among its files.
type holders struct {
	byInode map[uint32]int // what searches have come across
	last    int            // the likeliest to have the next one, too
	budget  *rate.Limiter  // in microseconds
	// A search pauses after slice, so that other flows get their answers in time.
	slice  time.Duration
	paused map[uint32][]int // the processes that are left
}

func newHolders() holders {
	return holders{slice: searchBurst, paused: map[uint32][]int{}, budget: rate.NewLimiter(rate.Limit(searchShare.Microseconds()), int(searchBurst.Microseconds()))}
}

// find returns a holder, or zero. Unless namespace is empty, it looks only
// there. It reports false if there is no time to finish now.
func (h *holders) find(inode uint32, namespace string) (pid int, searched bool) {
	if pid := h.byInode[inode]; pid != 0 && namespaceOf(pid) != "" {
		return pid, true
	}
	if h.budget.Tokens() <= 0 {
		return 0, false
	}
	start := time.Now()
	defer func() {
		h.budget.ReserveN(time.Now(), int(min(time.Since(start), searchBurst).Microseconds()))
	}()
	if h.last > 1 && h.holds(h.last, inode) {
		return h.last, true
	}
	left := h.paused[inode]
	if delete(h.paused, inode); left == nil {
		left = newestProcessesFirst()
	}
	for i, pid := range left {
		if (namespace == "" || namespaceOf(pid) == namespace) && h.holds(pid, inode) {
			h.last = pid
			return pid, true
		}
		if time.Since(start) > h.slice {
			if len(h.paused) == mostPaused {
				clear(h.paused)
			}
			h.paused[inode] = left[i+1:]
			return 0, false
		}
	}
	return 0, true
}

func (h *holders) holds(pid int, inode uint32) (found bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	files, _ := process.FileDescriptorTargets() // it may have ended
	for _, file := range files {
		if number, isSocket := strings.CutPrefix(file, "socket:["); isSocket {
			held, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 32)
			if found = found || uint32(held) == inode; pid != 1 {
				remember(&h.byInode, uint32(held), pid)
			}
		}
	}
	return found
}

// newestProcessesFirst puts a child before its parent, until the ids wrap.
func newestProcessesFirst() (pids []int) {
	processes, _ := procfs.AllProcs() // without /proc there are none
	for _, process := range processes {
		pids = append(pids, process.PID)
	}
	slices.Sort(pids)
	slices.Reverse(pids)
	return pids
}

package loop

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLoopsThatTakeEachOthersThreadsKeepTheirNames(t *testing.T) {
	// With fewer processors than loops, nearly every yield ends on another thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var loops sync.WaitGroup
	for i := range 4 {
		loops.Go(func() {
			var own thread
			name := fmt.Sprint("loop-", i)
			_ = own.take(name) // the name goes the way of the priority, and needs no privilege
			own.setRealTime(false)
			for range 2000 {
				own.yield(0)
				if found, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/comm", unix.Gettid())); err != nil || string(found) != name+"\n" {
					t.Errorf("%s runs on a thread named %q: %v", name, found, err)
					return
				}
			}
		})
	}
	loops.Wait()
}

func TestALoopKeepsTheNiceValueItWasGiven(t *testing.T) {
	const nice = 19
	var loop sync.WaitGroup
	loop.Go(func() {
		runtime.LockOSThread()
		if err := unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), nice); err != nil {
			t.Error(err)
		}
		var own thread
		_ = own.take("nice")
		own.setRealTime(false)
		// The system call counts down from 20.
		if got, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err != nil || 20-got != nice {
			t.Errorf("nice is %d, want %d: %v", 20-got, nice, err)
		}
	})
	loop.Wait()
}

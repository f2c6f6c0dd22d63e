package lab

import (
	"fmt"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// HangThread stops the daemon's thread of that name, as a debugger does, until resume is called.
// The other threads run on.
func (d *Daemon) HangThread(name string) (resume func(), err error) {
	thread, err := d.threadNamed(name)
	if err != nil {
		return nil, err
	}
	stopped, resumed := make(chan struct{}), make(chan struct{})
	ended := make(chan error, 1)
	go func() {
		// The tracer is the thread of Do, and its end lets the other one go.
		ended <- d.host.Do(func() error {
			if err := unix.PtraceSeize(thread); err != nil {
				return err
			}
			if err := unix.PtraceInterrupt(thread); err != nil {
				return err
			}
			// WNOWAIT keeps a signal that the thread stopped for, which Go would miss.
			if err := unix.Waitid(unix.P_PID, thread, new(unix.Siginfo), unix.WSTOPPED|unix.WALL|unix.WNOWAIT, nil); err != nil {
				return err
			}
			close(stopped)
			<-resumed
			return nil
		})
	}()
	select {
	case err := <-ended:
		return nil, fmt.Errorf("stop the thread %s: %w", name, err)
	case <-stopped:
		return sync.OnceFunc(func() { close(resumed) }), nil
	}
}

func (p *Process) threadNamed(name string) (id int, err error) {
	threads, err := procfs.AllThreads(p.PID())
	if err != nil {
		return 0, err
	}
	for _, thread := range threads {
		if comm, _ := thread.Comm(); comm == name { // a thread may have ended
			return thread.PID, nil
		}
	}
	return 0, fmt.Errorf("process %d has no thread called %s", p.PID(), name)
}

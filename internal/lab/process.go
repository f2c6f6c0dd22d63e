package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// patience bounds each wait for a process. It is generous, for a busy machine.
const patience = 20 * time.Second

// Process is a program that runs in the background on a host.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // of the exit, once exited is closed
}

// Start starts a program on a host. It ends with the lab at the latest.
func (l *Lab) Start(host Host, program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(l.Dir, "stderr")
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: host.Command(program, args...), log: log.Name(), exited: make(chan struct{})}
	p.cmd.Stderr = log
	if err := errors.Join(p.cmd.Start(), log.Close()); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Await polls until ready returns nil. It fails if the process ends first, or takes too long.
func (p *Process) Await(ready func() error) error {
	deadline := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.Join(errors.New("the process ended before it was ready"), p.Wait())
		case <-deadline:
			return errors.Join(fmt.Errorf("not ready after %v: %w", patience, err), p.Stop())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Wait waits for the process to end, and kills it if that takes too long. Unless the exit
// status is 0, the error wraps *exec.ExitError and includes standard error.
func (p *Process) Wait() error {
	select {
	case <-p.exited:
	case <-time.After(patience):
		return errors.Join(fmt.Errorf("still running after %v: %s", patience, p.Stderr()), p.Signal(os.Kill))
	}
	if p.err != nil {
		return fmt.Errorf("%w: %s", p.err, p.Stderr())
	}
	return nil
}

// Stop sends SIGTERM, unless the process has ended, and then is Wait.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return p.Wait()
}

// Usage is what a process has taken from the machine.
type Usage struct {
	// CPU is the time that all its threads have run, in the kernel too.
	CPU time.Duration
	// ResidentBytes is its memory now, and PeakResidentBytes the most that it has been.
	ResidentBytes, PeakResidentBytes uint64
}

// Usage reads the usage of a running process.
func (p *Process) Usage() (Usage, error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return Usage{}, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return Usage{}, err
	}
	// The process's CPU clock counts nanoseconds, where /proc counts ticks of 10 ms.
	// Its ID is made as by clock_getcpuclockid(3).
	const schedulerClock = 2
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^p.PID()<<3|schedulerClock), &cpu); err != nil {
		return Usage{}, fmt.Errorf("read the CPU clock: %w", err)
	}
	return Usage{CPU: time.Duration(cpu.Nano()), ResidentBytes: status.VmRSS, PeakResidentBytes: status.VmHWM}, nil
}

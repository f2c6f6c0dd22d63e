package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netns"
)

// Host is one machine of a lab.
type Host struct {
	// Namespace is the host's name for `ip netns`.
	Namespace string
}

// Command prepares a command to run on the host. The process ID is the program's own.
func (h Host) Command(program string, args ...string) *exec.Cmd {
	return exec.Command("ip", append([]string{"netns", "exec", h.Namespace, program}, args...)...)
}

// Run runs a program on the host and returns its standard output.
// An error includes its standard error, and wraps *exec.ExitError.
func (h Host) Run(program string, args ...string) (string, error) {
	return output(h.Command(program, args...))
}

// Shell is Run for a shell script, which stops at the first command that fails.
func (h Host) Shell(script string) (string, error) {
	return h.Run("sh", "-ec", script)
}

// Do calls f on a thread inside the host. Sockets that f opens stay on the host wherever they
// are used later; goroutines that f starts are not on the host.
func (h Host) Do(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() == syscall.Getpid() {
			// The main thread's namespace counts as that of the process, which Down would kill.
			defer runtime.UnlockOSThread()
			result <- h.Do(f)
			return
		}
		// The thread stays locked, so it ends with this goroutine and serves no other.
		if err := h.enter(); err != nil {
			result <- fmt.Errorf("enter %s: %w", h.Namespace, err)
			return
		}
		result <- f()
	}()
	return <-result
}

func (h Host) enter() error {
	namespace, err := netns.GetFromName(h.Namespace)
	if err != nil {
		return err
	}
	return errors.Join(netns.Set(namespace), namespace.Close())
}

// output runs cmd out of the reach of Ctrl-C, so that set-up and tear-down are never half done.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

package attach

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// hook is a program at work on one side of an interface.
type hook interface {
	// intact reports whether it is still there.
	intact() bool
	// remove succeeds also when it is gone already.
	remove() error
}

// place is where a hook goes.
type place struct {
	index   int
	ingress bool
}

// hookUp puts a program first in a place: with tcx if the kernel has it, as
// that ends with the process and leaves other filters alone.
func (s *Steering) hookUp(at place, program *ebpf.Program, name string) (hook, error) {
	if !s.options.Clsact {
		side := ebpf.AttachTCXEgress
		if at.ingress {
			side = ebpf.AttachTCXIngress
		}
		attached, err := link.AttachTCX(link.TCXOptions{Interface: at.index, Program: program, Attach: side, Anchor: link.Head()})
		if err == nil {
			return tcxHook{attached}, nil
		}
		if !errors.Is(err, ebpf.ErrNotSupported) {
			return nil, fmt.Errorf("attach with tcx: %w", err)
		}
	}
	return addFilter(at, program, name)
}

type tcxHook struct{ link link.Link }

func (h tcxHook) intact() bool {
	info, err := h.link.Info()
	return err == nil && info.TCX().Ifindex != 0
}

func (h tcxHook) remove() error { return h.link.Close() }

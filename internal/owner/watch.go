package owner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/packet"
)

// Watch notes who makes each socket of this network namespace. Its hooks end
// with the process at the latest. It is safe for concurrent use.
type Watch struct {
	cgroupRoot               int
	byCookie, byPort, unsent *ebpf.Map
	held                     []io.Closer
}

// StartWatch returns an error that says what to do if owners cannot be told here.
func StartWatch() (*Watch, error) {
	if err := checkSight(); err != nil {
		return nil, err
	}
	namespace, err := probeSockets()
	if err != nil {
		return nil, err
	}
	root, err := openCgroupRoot()
	if err != nil {
		return nil, fmt.Errorf("cannot open cgroup2 (%w); mount it on /sys/fs/cgroup", err)
	}
	w := &Watch{cgroupRoot: root, held: []io.Closer{os.NewFile(uintptr(root), "cgroup2")}}
	if err := w.hook(namespace); err != nil {
		return nil, errors.Join(fmt.Errorf("the kernel refuses BPF hooks on sockets (%w); they need Linux 6.1 with CONFIG_CGROUP_BPF, and root in the host's user namespace", err), w.Close())
	}
	return w, nil
}

// checkSight makes sure that every process can be looked into.
func checkSight() error {
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_DAC_READ_SEARCH
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil || sets[0].Effective&needed != needed {
		return errors.New("looking into other processes needs CAP_SYS_ADMIN, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH; run as root, or " +
			`"systemctl edit" the service to add them to CapabilityBoundingSet, and to set RestrictNamespaces=net`)
	}
	// The first namespace of each kind has a fixed number (linux/nsfs.h).
	for kind, first := range map[string]string{"pid": "pid:[4026531836]", "cgroup": "cgroup:[4026531835]"} {
		if own, err := os.Readlink("/proc/self/ns/" + kind); err == nil && own != first {
			return fmt.Errorf("weir's %s namespace hides the machine's other processes; run it in the host's (docker run --pid=host --cgroupns=host)", kind)
		}
	}
	return nil
}

// probeSockets looks up sockets of its own, and returns their namespace's cookie.
func probeSockets() (namespace uint64, err error) {
	var diag diagSocket
	defer diag.close()
	for protocol, kind := range map[uint8]int{packet.TCP: unix.SOCK_STREAM, packet.UDP: unix.SOCK_DGRAM} {
		if err := probe(&diag, protocol, kind); err != nil {
			return 0, fmt.Errorf("the kernel does not find sockets by address (%w); load the modules tcp_diag and udp_diag", err)
		}
	}
	if namespace, err = unix.GetsockoptUint64(diag.fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE); err != nil {
		return 0, fmt.Errorf("the kernel does not name network namespaces (%w); use Linux 6.1 or later", err)
	}
	return namespace, nil
}

func probe(diag *diagSocket, protocol uint8, kind int) error {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	loopback := [4]byte{127, 0, 0, 1}
	// The option lets it bind while the loopback device is down.
	err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_FREEBIND, 1), unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}))
	if err == nil && protocol == packet.TCP {
		err = unix.Listen(fd, 0)
	}
	name, unnamed := unix.Getsockname(fd)
	bound, isIPv4 := name.(*unix.SockaddrInet4)
	if err != nil || !isIPv4 {
		return errors.Join(err, unnamed)
	}
	flow := packet.Flow{Protocol: protocol, LocalPort: uint16(bound.Port)}
	flow.Local.SetIPv4(loopback[:])
	flow.Remote = flow.Local
	_, err = diag.find(&flow, 0)
	return err
}

func (w *Watch) hook(namespace uint64) (err error) {
	recent := &ebpf.MapSpec{Name: "weir_makers", Type: ebpf.LRUHash, KeySize: 8, ValueSize: uint32(makerSize), MaxEntries: mostRemembered}
	word := &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}
	onSocket := &ebpf.MapSpec{
		Name: "weir_unsent", Type: ebpf.SkStorage, KeySize: 4, ValueSize: uint32(makerSize), Flags: unix.BPF_F_NO_PREALLOC,
		Key: word, Value: &btf.Array{Index: word, Type: word, Nelems: uint32(makerSize) / word.Size},
	}
	for m, spec := range map[**ebpf.Map]*ebpf.MapSpec{&w.byCookie: recent, &w.byPort: recent, &w.unsent: onSocket} {
		if *m, err = ebpf.NewMap(spec); err != nil {
			return err
		}
		w.held = append(w.held, *m)
	}
	if err := w.attach(ebpf.CGroupSKB, ebpf.AttachCGroupInetEgress, w.onSend()); err != nil {
		return err
	}
	return w.attach(ebpf.CGroupSock, ebpf.AttachCGroupInetSockCreate, w.onCreate(namespace))
}

func (w *Watch) attach(kind ebpf.ProgramType, at ebpf.AttachType, parts []asm.Instructions) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: "weir_owner", Type: kind, AttachType: at, License: "MIT", Instructions: slices.Concat(parts...)})
	if err != nil {
		return err
	}
	defer program.Close()
	hook, err := link.AttachRawLink(link.RawLinkOptions{Target: w.cgroupRoot, Program: program, Attach: at})
	if err == nil {
		w.held = append(w.held, hook)
	}
	return err
}

// Close removes the hooks. Its finders must be out of use.
func (w *Watch) Close() (err error) {
	for _, held := range slices.Backward(w.held) {
		err = errors.Join(err, held.Close())
	}
	return err
}

func (w *Watch) makerOf(cookie uint64) (m maker, noted bool) {
	noted = w != nil && w.byCookie.Lookup(cookie, &m) == nil
	return m, noted
}

func (w *Watch) senderFrom(port uint16) (m maker, noted bool) {
	noted = w != nil && w.byPort.Lookup(uint64(port), &m) == nil
	return m, noted
}

// describe is for a maker that may have ended.
func (w *Watch) describe(m maker) *classify.Owner {
	name := unix.ByteSliceToString(m.Comm[:])
	return &classify.Owner{Name: name, NameIsCut: len(name) == commLength, PID: int(m.PID), UID: m.UID, Cgroup: w.cgroupPath(m.Cgroup)}
}

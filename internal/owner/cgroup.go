package owner

import (
	"encoding/binary"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// openCgroupRoot opens the unified hierarchy. A new mount resets the
// hierarchy's options, so one that exists comes first, even if "ip netns exec"
// hides it.
func openCgroupRoot() (int, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	for _, root := range []string{"/", "/proc/1/root/", procPath(os.Getppid(), "root/")} {
		for _, mount := range []string{"sys/fs/cgroup", "sys/fs/cgroup/unified"} {
			var fs unix.Statfs_t
			if unix.Statfs(root+mount, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
				return unix.Open(root+mount, flags, 0)
			}
		}
	}
	context, err := unix.Fsopen("cgroup2", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(context)
	if err := unix.FsconfigCreate(context); err != nil {
		return 0, err
	}
	mount, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(mount)
	return unix.Openat(mount, ".", flags, 0)
}

// cgroupPath is empty for a cgroup that is gone.
func (w *Watch) cgroupPath(id uint64) string {
	const kernfsHandle = 0xfe // FILEID_KERNFS
	if w == nil {
		return ""
	}
	fd, err := unix.OpenByHandleAt(w.cgroupRoot, unix.NewFileHandle(kernfsHandle, binary.NativeEndian.AppendUint64(nil, id)), unix.O_PATH|unix.O_CLOEXEC)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	return path.Join("/", strings.TrimPrefix(pathOf(fd), pathOf(w.cgroupRoot)))
}

func pathOf(fd int) string {
	name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return name
}

// CheckUnits returns an error if systemd keeps its units where sockets do not show them.
func CheckUnits() error {
	if _, err := os.Stat("/run/systemd/system"); err == nil && len(cgroupOf(1)) <= len("/") {
		return errors.New("cannot follow rules with unit: systemd uses only version 1 of cgroups here; boot with systemd.unified_cgroup_hierarchy=1, or match by app or user")
	}
	return nil
}

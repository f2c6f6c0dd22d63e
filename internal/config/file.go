package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// How long a reload waits for the file's writer, and how often it looks.
const writerPatience, writerPoll = 500 * time.Millisecond, 10 * time.Millisecond

// readFile returns the file as UTF-8.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	return decode(file)
}

// rereadFile is readFile for a daemon that runs, to which the first half of a
// file could look like a whole one with fewer classes.
func rereadFile(path string) ([]byte, error) {
	at := position{source: path}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, at.errorf("this is not a regular file, so it cannot be read again; restart weir with one")
	}
	for deadline := time.Now().Add(writerPatience); hasWriter(file); time.Sleep(writerPoll) {
		if time.Now().After(deadline) {
			return nil, at.errorf("a program has the file open for writing, so it may be half written; reload once that has closed it")
		}
	}
	text, err := decode(file)
	if err == nil && strings.TrimSpace(string(text)) == "" {
		return nil, at.errorf("the file is empty, as if saving it had failed; save it again, or put a comment in it if the flags are to say everything")
	}
	return text, err
}

// hasWriter asks for a read lease, which Linux refuses while a file is open for
// writing, and which holds writers off until the file is closed (fcntl(2)). It
// is false where that tells nothing: for another user's file without
// CAP_LEASE, and on network file systems, which refuse for reasons of their own.
func hasWriter(file *os.File) bool {
	var system unix.Statfs_t
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}
	if unix.Fstatfs(int(file.Fd()), &system) != nil || slices.Contains(remote, uint32(system.Type)) {
		return false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

func decode(file *os.File) ([]byte, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(file.Name(), err)
	}
	if len(text) > maxFileBytes {
		return nil, position{source: file.Name()}.errorf("the file is larger than the limit of %sB; see that it is the right one, or shorten it", withPrefix(maxFileBytes))
	}
	return text, nil
}

func unreadable(path string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return position{source: path}.errorf("%v; give --config a TOML file that you may read", err)
}

package replay

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Destination is a file that appears whole or not at all. A pipe or a device
// is written to as it is.
type Destination struct {
	io.Writer
	// Keep puts the file in its place. Discard does nothing after that.
	Keep, Discard func() error
}

// Create leaves what is at the path alone until the destination is kept.
func Create(path string) (*Destination, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, Cause(err)
		}
		return &Destination{file, file.Close, file.Close}, nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return nil, Cause(err)
	}
	return &Destination{file, file.CloseAtomicallyReplace, file.Cleanup}, nil
}

// Cause strips an error of its path, which may be that of a temporary file.
func Cause(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err
	}
	return err
}

// SameFile reports whether two paths lead to one file, or will once it exists.
func SameFile(a, b string) bool {
	same := func(a, b string) bool {
		first, errFirst := os.Stat(a)
		second, errSecond := os.Stat(b)
		return errFirst == nil && errSecond == nil && os.SameFile(first, second)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

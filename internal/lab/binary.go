package lab

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Repository returns the top of the clone that holds the working directory.
func Repository() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "scripts", "lab")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("scripts/lab not found: run this from inside a clone of weir")
}

// Binary returns the path of weir: $WEIR_BINARY, or else ./weir in the clone, built on the
// first call.
func Binary() (string, error) { return binary() }

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("WEIR_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	root, err := Repository()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "weir")
	// The lock keeps test processes from writing the file together.
	// Under sudo, git refuses to describe a clone that belongs to someone else.
	build := exec.Command("flock", root, "go", "build", "-buildvcs=false", "-o", path, "./cmd/weir")
	build.Dir = root
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err = output(build)
	return path, err
})

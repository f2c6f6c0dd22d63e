package main

import (
	"fmt"
	"runtime"

	"github.com/weir-shaper/weir/internal/version"
)

type versionCommand struct{}

func (*versionCommand) Run(env environment) error {
	_, err := fmt.Fprintf(env.stdout, "weir %s %s %s/%s\n", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

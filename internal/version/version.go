// Package version names the build.
package version

import "runtime/debug"

// String returns the version that go build takes from the tag or the commit.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "(unknown)"
}

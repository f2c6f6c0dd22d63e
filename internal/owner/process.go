package owner

import (
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
)

const (
	// commLength is where the kernel cuts a process's name.
	commLength = 15
	// mostRead bounds what a process can make weir read and keep.
	mostRead = 4096
)

var interpreter = regexp.MustCompile(`^(python|pypy|perl|ruby|php|lua|node|nodejs|java|sh|bash|dash|zsh)[0-9.]*$`)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// procText is empty for a process that has ended.
func procText(pid int, name string) string {
	file, err := os.Open(procPath(pid, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, mostRead))
	return string(text)
}

func namespaceOf(pid int) string {
	name, _ := os.Readlink(procPath(pid, "ns/net"))
	return name
}

func cgroupOf(pid int) string {
	_, rest, _ := strings.Cut("\n"+procText(pid, "cgroup"), "\n0::")
	return strings.Clone(strings.TrimSuffix(rest, "\n"))
}

// readProcess returns all but the user, or nil if the process has ended.
func readProcess(pid int) *classify.Owner {
	comm, arguments, cgroup := strings.TrimSuffix(procText(pid, "comm"), "\n"), procText(pid, "cmdline"), cgroupOf(pid)
	// This comes last, to show that the process was there for the others.
	file, err := os.Readlink(procPath(pid, "exe"))
	if err != nil {
		return nil
	}
	names := namesOf(comm, path.Base(strings.TrimSuffix(file, " (deleted)")), strings.Split(arguments, "\x00"))
	return &classify.Owner{Name: names[0], Aliases: names[1:], PID: pid, Cgroup: cgroup}
}

// namesOf returns what a process goes by, the most telling first.
func namesOf(comm, file string, arguments []string) []string {
	names := []string{comm, file}
	if len(comm) == commLength {
		for _, whole := range append([]string{file}, arguments...) {
			if whole = path.Base(whole); strings.HasPrefix(whole, comm) {
				names = slices.Insert(names, 0, strings.Clone(whole))
				break
			}
		}
	}
	if interpreter.MatchString(file) {
		for _, argument := range arguments[1:] {
			if argument == "-c" || argument == "-e" || argument == "" {
				break // code follows, which is no name and may hold secrets
			}
			if argument[0] != '-' {
				return slices.Insert(names, 0, strings.Clone(path.Base(argument)))
			}
		}
	}
	return names
}

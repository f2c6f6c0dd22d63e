package route

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// setting is the path of a numeric sysctl.
type setting string

func ipv4Setting(link, name string) setting {
	return setting(filepath.Join("/proc/sys/net/ipv4/conf", link, name))
}

func ipv6Setting(link, name string) setting {
	return setting(filepath.Join("/proc/sys/net/ipv6/conf", link, name))
}

func (s setting) read() (int, error) {
	text, err := os.ReadFile(string(s))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func (s setting) is(value int) bool {
	found, err := s.read()
	return err == nil && found == value
}

func (s setting) ensure(value int) (changed bool, err error) {
	if s.is(value) {
		return false, nil
	}
	if err := os.WriteFile(string(s), []byte(strconv.Itoa(value)), 0); err != nil {
		return false, fmt.Errorf("%w (`routes` needs a writable /proc/sys/net; otherwise use `interface`)", err)
	}
	return true, nil
}

package config

import (
	"errors"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-shaper/weir/classify"
)

// NeedsOwners reports whether a rule has app, user or unit.
func (c *Config) NeedsOwners() bool {
	return c.HasRule(func(r classify.Rule) bool { return r.NeedsOwner() })
}

// HasRule reports whether either direction has such a rule.
func (c *Config) HasRule(such func(classify.Rule) bool) bool {
	return slices.ContainsFunc([]*Link{c.Upload, c.Download}, func(link *Link) bool {
		return link != nil && slices.ContainsFunc(slices.Concat(link.Rules...), such)
	})
}

func readApps(r *classify.Rule, v *value) error { return readEach(&r.Apps, v, parseApp) }

func readUsers(r *classify.Rule, v *value) error { return readEach(&r.Users, v, parseUser) }

func readUnits(r *classify.Rule, v *value) error { return readEach(&r.Units, v, parseUnit) }

func checkWholeName(text string) error {
	if text == "" || strings.ContainsAny(text, "*?") {
		return errors.New("is empty or a pattern; give a whole name, or a list of them")
	}
	return nil
}

func parseApp(text string) (string, error) {
	if strings.Contains(text, "/") {
		return "", errors.New("is a path; give the program's name alone, such as " + quote(path.Base(text)))
	}
	return text, checkWholeName(text)
}

func parseUser(text string) (uint32, error) {
	if account, err := user.Lookup(text); err == nil {
		text = account.Uid
	}
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, errors.New(`is not in /etc/passwd; check the name, or give the number that "id -u" prints for it`)
	}
	return uint32(id), nil
}

func spellUser(id uint32) string { return strconv.FormatUint(uint64(id), 10) }

func parseUnit(text string) (string, error) {
	if !strings.Contains(text, "/") {
		return text, checkWholeName(text)
	}
	text = path.Join("/", text)
	for _, mount := range []string{"/sys/fs/cgroup/unified/", "/sys/fs/cgroup/"} {
		if rest, below := strings.CutPrefix(text+"/", mount); below {
			text = path.Join("/", rest)
		}
	}
	return text, checkWholeName(text)
}

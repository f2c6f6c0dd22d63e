package classify

import (
	"slices"
	"strings"
)

// Owner is the program that has a flow's local socket. It never changes once a
// classifier has been given it.
type Owner struct {
	// Name is what people call the program; empty if that is not known.
	Name string
	// NameIsCut says that the real name may go on.
	NameIsCut bool
	// Aliases are its other names, such as that of its file.
	Aliases []string
	PID     int
	UID     uint32
	// Cgroup is a path from the root of the unified hierarchy.
	Cgroup string
}

// NeedsOwner reports whether the rule asks who has the socket.
func (r *Rule) NeedsOwner() bool { return len(r.Apps)+len(r.Users)+len(r.Units) > 0 }

// fits takes nil for a flow without a known owner.
func (o *Owner) fits(r *Rule) bool {
	if o == nil {
		return !r.NeedsOwner()
	}
	return (len(r.Apps) == 0 || slices.ContainsFunc(r.Apps, o.isCalled)) &&
		(len(r.Users) == 0 || slices.Contains(r.Users, o.UID)) &&
		(len(r.Units) == 0 || slices.ContainsFunc(r.Units, o.isWithin))
}

func (o *Owner) isCalled(name string) bool {
	return name == o.Name || slices.Contains(o.Aliases, name) || o.NameIsCut && strings.HasPrefix(name, o.Name)
}

func (o *Owner) isWithin(unit string) bool {
	if strings.HasPrefix(unit, "/") {
		rest, below := strings.CutPrefix(o.Cgroup, strings.TrimSuffix(unit, "/"))
		return below && (rest == "" || rest[0] == '/')
	}
	for part := range strings.SplitSeq(o.Cgroup, "/") {
		if part == unit || strings.TrimSuffix(part, ".service") == unit {
			return true
		}
	}
	return false
}

// ownerOf returns the owner of the flow with that number, or nil.
func (c *Classifier) ownerOf(number uint32) *Owner {
	if int(number) >= len(c.owners) {
		return nil
	}
	return c.owners[number]
}

// setOwner reports whether that is a change.
func (c *Classifier) setOwner(number uint32, owner *Owner) bool {
	if int(number) >= len(c.owners) || c.owners[number] == owner {
		return false
	}
	c.owners[number] = owner
	return true
}

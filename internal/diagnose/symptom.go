package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-shaper/weir/internal/control"
)

const (
	busyPercent = 90
	// A table that makes room as it goes stays just under its limit.
	fullPercent = 99
)

// subject is what a warning is about. Table and rule are empty unless it is about one.
type subject struct {
	kind                          *kind
	direction, class, table, rule string
}

// symptom is what one review found wrong.
type symptom struct {
	subject
	// message stands alone: it says where, why, and what to do.
	message string
	// inconclusive keeps an episode open without adding to the evidence.
	inconclusive bool
}

func (s subject) attributes() []any {
	attributes := []any{"kind", s.kind.name}
	for _, pair := range [][2]string{{"direction", s.direction}, {"class", s.class}, {"table", s.table}, {"rule", s.rule}} {
		if pair[1] != "" {
			attributes = append(attributes, pair[0], pair[1])
		}
	}
	return attributes
}

// isIn reports whether a status has the class and the rule, if the subject names any.
func (s subject) isIn(status *control.Status) bool {
	has := func(direction string, link *control.Link) bool {
		at := slices.IndexFunc(link.Classes, func(c control.Class) bool { return c.Name == s.class })
		return at >= 0 && (s.direction == "" || s.direction == direction) &&
			(s.rule == "" || slices.ContainsFunc(link.Classes[at].Rules, func(r control.Rule) bool { return r.Text == s.rule }))
	}
	return s.class == "" || has(control.Upload, &status.Upload) || has(control.Download, &status.Download)
}

// interval is one direction at two successive reviews.
type interval struct {
	direction   string
	before, now control.Link
	elapsed     time.Duration
}

func examine(before, now control.Status) (symptoms []symptom) {
	elapsed := uptime(now) - uptime(before)
	intervals := []interval{{"upload", before.Upload, now.Upload, elapsed}, {"download", before.Download, now.Download, elapsed}}
	for _, i := range intervals {
		symptoms = slices.Concat(symptoms, i.cpuLimit(), i.fullTables(), i.crowdedClasses())
	}
	return append(symptoms, unmatchedRules(intervals)...)
}

func (i interval) cpuLimit() []symptom {
	var message string
	busy := time.Duration(i.now.BusyUS-i.before.BusyUS) * time.Microsecond
	switch dropped := i.now.DeviceDrops - i.before.DeviceDrops; {
	case i.elapsed > 0 && 100*busy >= busyPercent*i.elapsed:
		message = fmt.Sprintf("the CPU is the limit on %s: the packet loop is busy %d%% of the time, so packets wait before weir can sort them; "+
			"lower the %[1]s rate, exempt traffic that needs no shaping, or use a faster CPU", i.direction, min(100, int64(100*busy/i.elapsed)))
	case dropped > 0:
		message = fmt.Sprintf("the CPU is the limit on %s: the kernel dropped %d packets in %v because weir did not read them in time; "+
			"grant CAP_SYS_NICE, move other work off the machine, or use a faster CPU", i.direction, dropped, i.elapsed.Round(time.Second))
	default:
		return nil
	}
	return []symptom{{subject: subject{kind: cpuLimit, direction: i.direction}, message: message}}
}

// tableAdvice says what a full table does to traffic, and what helps.
var tableAdvice = map[string]string{
	"flows":     "the idlest flows are forgotten and classified afresh; look for a scan or a flood with `weir flows`",
	"watched":   "new calls may be recognised late or not at all; look for a UDP flood with `weir flows`, or match calls by port or DSCP",
	"fragments": "later fragments may miss their datagram's class; find the sender with `weir top`, and lower its packet size",
	"hosts":     "further hosts share one place; look for forged addresses with `weir flows`, or group hosts with per_host's prefix4 and prefix6",
	"queues":    "further flows share one queue; look for a scan or a flood with `weir flows`",
	"calls":     "further flows share one queue and are not admitted as calls; narrow the class's rules",
	"policers":  "further senders have no policer of their own; look for a flood with `weir flows`, or police with a coarser `per`",
}

func (i interval) fullTables() (symptoms []symptom) {
	for _, table := range i.now.Tables {
		if table.Limit == 0 || 100*table.Used < fullPercent*table.Limit {
			continue
		}
		owner := i.direction
		if table.Class != "" {
			owner = i.place(table.Class)
		}
		symptoms = append(symptoms, symptom{
			subject: subject{kind: fullTable, direction: i.direction, class: table.Class, table: table.Name},
			message: fmt.Sprintf("the %s table of %s is full (%d of %d): %s", table.Name, owner, table.Used, table.Limit, tableAdvice[table.Name]),
		})
	}
	return symptoms
}

func (i interval) crowdedClasses() (symptoms []symptom) {
	overflowed := make(map[string]int64, len(i.before.Classes))
	for _, class := range i.before.Classes {
		overflowed[class.Name] = class.Drops.Overflow
	}
	for _, class := range i.now.Classes {
		if dropped := class.Drops.Overflow - overflowed[class.Name]; dropped > 0 {
			symptoms = append(symptoms, symptom{
				subject: subject{kind: overflow, direction: i.direction, class: class.Name},
				message: fmt.Sprintf("%s keeps overflowing: %d packets in %v found its bucket full; "+
					"unless that is the limit you want, raise its rate or ceil, or its bucket if the traffic comes in bursts",
					i.place(class.Name), dropped, i.elapsed.Round(time.Second)),
			})
		}
		if class.CallsRefused > 0 {
			symptoms = append(symptoms, symptom{
				subject: subject{kind: callsRefused, direction: i.direction, class: class.Name},
				message: fmt.Sprintf("%s has no room for %d of its %d calls, which get only what the others leave; raise its rate, or carry fewer calls",
					i.place(class.Name), class.CallsRefused, class.Calls+class.CallsRefused),
			})
		}
	}
	return symptoms
}

func (i interval) place(class string) string { return fmt.Sprintf("%s class %q", i.direction, class) }

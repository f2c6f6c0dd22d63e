package diagnose

import (
	"fmt"

	"github.com/weir-shaper/weir/internal/control"
)

// maxRuleWarnings keeps a long list of rules from burying the status.
const maxRuleWarnings = 10

// unmatchedRules finds the rules that have taken no packet in either direction.
// Only an interval with traffic that a rule could have taken counts against it.
func unmatchedRules(intervals []interval) (symptoms []symptom) {
	type evidence struct{ matched, traffic bool }
	var order []subject
	rules := map[subject]evidence{}
	for _, i := range intervals {
		traffic := received(i.now) > received(i.before)
		for _, class := range i.now.Classes {
			for _, rule := range class.Rules {
				key := subject{kind: unmatchedRule, class: class.Name, rule: rule.Text}
				other, known := rules[key]
				if !known {
					order = append(order, key)
				}
				rules[key] = evidence{other.matched || rule.Matched, other.traffic || traffic}
			}
		}
	}
	unlisted := 0
	for _, key := range order {
		switch {
		case rules[key].matched:
		case len(symptoms) == maxRuleWarnings:
			unlisted++
		default:
			symptoms = append(symptoms, symptom{subject: key, inconclusive: !rules[key].traffic, message: fmt.Sprintf(
				"rule %q of class %q has never matched since the rules were loaded; if its traffic has passed, "+
					"see in `weir flows` where it went: an earlier rule may take it, or local and remote may be swapped", key.rule, key.class)})
		}
	}
	if unlisted > 0 {
		symptoms[maxRuleWarnings-1].message += fmt.Sprintf(" (`weir status --json` shows %d more such rules)", unlisted)
	}
	return symptoms
}

func received(link control.Link) (packets int64) {
	for _, class := range link.Classes {
		packets += class.ReceivedPackets
	}
	return packets
}

package shaper

import "time"

// shieldRoom is how far a shielded queue may grow for calls and sparse flows: by a key frame.
const shieldRoom Bytes = 256 << 10

// shield keeps the packets that waited at one moment from being dropped.
type shield struct {
	raised bool
	at     time.Duration
	most   Bytes
}

func newShield(now time.Duration, waiting Load) shield {
	return shield{waiting.Packets > 0, now, waiting.Bytes + shieldRoom}
}

// covers reports whether the oldest packet of a line is shielded.
func (s *shield) covers(l *line) bool {
	return s.raised && !l.packets.Empty() && l.packets.Head().Arrived <= s.at
}

// letsIn reports whether to take a packet that has no room but that of shielded ones.
func (s *shield) letsIn(waiting Load, deserving bool) bool {
	return deserving && waiting.Bytes < s.most
}

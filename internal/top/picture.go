package top

import "github.com/weir-shaper/weir/internal/control"

// picture is what is known of the daemon. Its methods leave it as it is, so a
// copy stays still while the view is paused.
type picture struct {
	status               control.Status
	links                [2]linkHistory // upload, download
	survey               survey
	statusErr, surveyErr error
}

// withStatus adds a snapshot. Time is the daemon's own, which a slow answer
// does not skew, and which falls when it restarts.
func (p picture) withStatus(status control.Status, err error) picture {
	if err != nil {
		p.statusErr = err
		return p
	}
	elapsed := microseconds(status.Process.UptimeUS - p.status.Process.UptimeUS)
	if p.statusErr != nil {
		elapsed = 0 // this may be another daemon
	}
	p.status, p.statusErr = status, nil
	p.links = [...]linkHistory{p.links[0].after(status.Upload, elapsed), p.links[1].after(status.Download, elapsed)}
	return p
}

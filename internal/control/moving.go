package control

import "io"

// Reflectors is what the hosts that are pinged have told.
type Reflectors []struct{}

func (r Reflectors) write(io.Writer) {}

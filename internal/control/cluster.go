package control

import "io"

// Cluster is this gateway's part in a shared limit.
type Cluster struct{}

func (c *Cluster) write(io.Writer) {}

package config

import "strings"

// Cluster says where gateways meet.
type Cluster struct{}

type (
	clusterSettings    struct{}
	clusterRateSetting struct{}
)

var clusterSection = section[clusterSettings]{}

func (s *settings) readCluster(*value) error { return nil }

func (c *classSettings) readClusterRate(*value) error { return nil }

func (c *Cluster) describe(*strings.Builder) {}

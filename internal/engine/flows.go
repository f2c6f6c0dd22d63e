package engine

import (
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

// NewFlowDescriber returns a describer for the flows of an engine made from link.
func NewFlowDescriber(link *config.Link, download bool) *control.FlowDescriber {
	return control.NewFlowDescriber(link, download)
}

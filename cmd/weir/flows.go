package main

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
)

type flowsCommand struct {
	JSON      bool     `help:"Print JSON instead of a table."`
	Sort      keyword  `default:"calls" enum:"${flowOrders}" placeholder:"ORDER" help:"One of ${enum}. The default puts calls first, and then goes by bytes."`
	Limit     uint     `short:"n" placeholder:"COUNT" help:"Show only so many, from the top."`
	Calls     bool     `help:"Only flows with audio or video."`
	Class     []string `placeholder:"NAME" sep:"none" help:"Only flows of this class. There may be several."`
	App       []string `placeholder:"NAME" sep:"none" help:"Only flows of this program. There may be several."`
	Direction keyword  `default:"both" enum:"both,upload,download" placeholder:"WAY" help:"Only upload, or only download."`
	Address   []string `placeholder:"PREFIX" help:"Only flows with this address or prefix at either end. There may be several."`
	Port      []uint16 `placeholder:"PORT" help:"Only flows with this port at either end. There may be several."`
}

func (*flowsCommand) Help() string {
	return `Lists each direction of every conversation of the last minute. For a call, LOSS and JITTER are what it arrived with; DELAY (the mean), MAX and DROPS are what weir added.

Examples:

  sudo weir flows --limit 20
  sudo weir flows --calls --sort loss
  sudo weir flows --address 192.168.1.0/24 --direction upload --json`
}

func (c *flowsCommand) Run(env environment) error {
	filter, err := c.filter(env.socket)
	if err != nil {
		return err
	}
	flows, err := control.FetchFlows(env.socket, filter)
	if err != nil {
		return err
	}
	flows.Sort(string(c.Sort))
	if c.Limit > 0 {
		flows = flows[:min(c.Limit, uint(len(flows)))]
	}
	if c.JSON {
		return flows.WriteJSON(env.stdout)
	}
	return flows.WriteTable(env.stdout)
}

func (c *flowsCommand) filter(socket string) (filter control.FlowFilter, err error) {
	filter = control.FlowFilter{Classes: make([]string, len(c.Class)), Apps: c.App, Ports: c.Port, CallsOnly: c.Calls, Prefixes: make([]netip.Prefix, len(c.Address))}
	if c.Direction != "both" {
		filter.Direction = string(c.Direction)
	}
	for i, text := range c.Address {
		if filter.Prefixes[i], err = config.ParsePrefixFlag("address", text); err != nil {
			return filter, err
		}
	}
	for i, text := range c.Class {
		if filter.Classes[i], err = config.ParseNameFlag("class", text); err != nil {
			return filter, err
		}
	}
	return filter, checkClasses(socket, filter.Classes)
}

// checkClasses keeps a misspelt class from passing for an empty one.
func checkClasses(socket string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	status, err := control.FetchStatus(socket)
	if err != nil {
		return err
	}
	var known []string
	for _, class := range slices.Concat(status.Upload.Classes, status.Download.Classes) {
		if !slices.Contains(known, class.Name) {
			known = append(known, class.Name)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
			return &config.Error{Where: "--class", Message: fmt.Sprintf("the daemon has no class %q; use one of %s", name, strings.Join(known, ", "))}
		}
	}
	return nil
}

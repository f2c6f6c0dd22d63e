package attach

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
)

// maxMTU is about the largest packet that BPF can lengthen.
const maxMTU = 15000

// bareLinkTypes carry IP with no header in front, as netlink names them.
var bareLinkTypes = []string{"none", "ppp", "rawip", "unknown519", "void", "ipip", "sit", "tunnel6"}

func hasEthernet(link netlink.Link) bool { return link.Attrs().EncapType == "ether" }

// checkInterface refuses an interface on which hooks would miss or break traffic.
func checkInterface(link netlink.Link) error {
	attributes := link.Attrs()
	switch {
	case link.Type() == "bridge":
		return fmt.Errorf("it is a bridge, and bridged traffic does not cross it; give the port that leads to the link: %s", portsOf(link))
	case !hasEthernet(link) && !slices.Contains(bareLinkTypes, attributes.EncapType):
		return fmt.Errorf("its link type, %s, is neither Ethernet nor bare IP; give the interface that leads to the link, or use --route", attributes.EncapType)
	case attributes.MTU > maxMTU:
		return fmt.Errorf("its MTU of %d is above the limit of %d; lower it, or use --route", attributes.MTU, maxMTU)
	}
	return nil
}

func portsOf(bridge netlink.Link) string {
	links, _ := netlink.LinkList() // a partial list is still a help
	var names []string
	for _, link := range links {
		if link.Attrs().MasterIndex == bridge.Attrs().Index {
			names = append(names, link.Attrs().Name)
		}
	}
	if len(names) == 0 {
		return "it has none yet"
	}
	return strings.Join(names, " or ")
}

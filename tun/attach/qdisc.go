package attach

import (
	"errors"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// ownChain is an empty filter chain, which records that weir added the qdisc.
	ownChain = 0x7765
	// An interface is idle if it sends nothing during one of a few looks, each
	// longer than the gaps in a call.
	idleLooks, idleLookTime = 4, 70 * time.Millisecond
)

func clsactOn(index int) netlink.Qdisc {
	return &netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_CLSACT, Handle: netlink.MakeHandle(0xffff, 0)}}
}

// needQdisc gives an interface the qdisc that holds filters, unless it has it.
func needQdisc(index int) error {
	switch err := netlink.QdiscAdd(clsactOn(index)); {
	case err == nil:
		return netlink.ChainAdd(linkAt(index), netlink.NewChain(netlink.HANDLE_MIN_EGRESS, ownChain))
	case !errors.Is(err, unix.EEXIST):
		return noBPF("hooks: it has neither tcx nor the clsact qdisc", err)
	case hasOldIngressQdisc(index):
		// A filter for egress would silently land on ingress.
		return errors.New("it has an `ingress` qdisc, which leaves no room for weir's filters; stop the shaper that added it, or remove it with `tc qdisc del dev NAME ingress`")
	}
	return nil
}

func hasOldIngressQdisc(index int) bool {
	qdiscs, _ := netlink.QdiscList(linkAt(index))
	return slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Type() == "ingress" })
}

// hasSpareQdisc reports whether weir added the qdisc, and no filter is left in it.
func hasSpareQdisc(index int) bool {
	chains, _ := netlink.ChainList(linkAt(index), netlink.HANDLE_MIN_EGRESS) // none without the qdisc
	return slices.ContainsFunc(chains, func(c netlink.Chain) bool { return c.Chain == ownChain }) && len(filtersOn(index)) == 0
}

func removeOwnQdisc(index int) {
	if hasSpareQdisc(index) {
		_ = netlink.QdiscDel(clsactOn(index)) // it may have gone with its interface
	}
}

// removeOwnQdiscIfIdle loses no traffic: the kernel drops what an interface
// sends while a qdisc is deleted. On a busy one the empty qdisc stays, for the
// next start or [Cleanup].
func removeOwnQdiscIfIdle(index int) {
	for look := 0; look < idleLooks && hasSpareQdisc(index); look++ {
		before := packetsSent(index)
		time.Sleep(idleLookTime)
		if packetsSent(index) == before {
			removeOwnQdisc(index)
		}
	}
}

func packetsSent(index int) uint64 {
	link, err := netlink.LinkByIndex(index)
	if err != nil || link.Attrs().Statistics == nil {
		return 0
	}
	return link.Attrs().Statistics.TxPackets
}

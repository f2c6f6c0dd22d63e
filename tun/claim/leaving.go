package claim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
)

const leaving = "leaving-"

// Leave announces that the device with the given index will soon be gone, and its locks with it.
func Leave(deviceIndex int) error {
	_, err := Take(deviceIndex, fmt.Sprint(leaving, deviceIndex), 0)
	return err
}

// AwaitLeavers waits, up to patience, until the devices that were announced by [Leave] are gone.
func AwaitLeavers(patience time.Duration) {
	deadline := time.Now().Add(patience)
	links, _ := netlink.LinkList() // one that is missed still has its locks
	for _, link := range links {
		names := link.Attrs().AltNames
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, namePrefix+leaving) })
		for i >= 0 && Held(strings.TrimPrefix(names[i], namePrefix)) && time.Now().Before(deadline) {
			time.Sleep(retryInterval)
		}
	}
}

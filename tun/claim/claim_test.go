package claim_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/labtest"
	"github.com/weir-shaper/weir/tun"
	"github.com/weir-shaper/weir/tun/claim"
)

// take makes a device on the host and tries the lock with it.
func take(host lab.Host, name string) (device *tun.Device, lock *claim.Lock, err error) {
	err = host.Do(func() (err error) {
		if device, err = tun.Create(tun.Options{MTU: 1500}); err != nil {
			return fmt.Errorf("create: %w", err)
		}
		if lock, err = claim.Take(device.Index(), name, 0); err != nil {
			return errors.Join(err, device.Close())
		}
		return nil
	})
	return device, lock, err
}

func TestALockHasOneHolderInEachNamespace(t *testing.T) {
	l := labtest.Up(t)
	mustTake := func(host lab.Host, name string) (*tun.Device, *claim.Lock) {
		t.Helper()
		device, lock, err := take(host, name)
		if err != nil {
			t.Fatal(err)
		}
		return device, lock
	}
	mustSucceed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	first, _ := mustTake(l.Router, "eth0")
	if _, _, err := take(l.Router, "eth0"); !errors.Is(err, claim.ErrHeld) {
		t.Errorf("a second holder got %v, want ErrHeld", err)
	}
	otherName, _ := mustTake(l.Router, "eth1")
	defer otherName.Close()
	otherNamespace, _ := mustTake(l.Client, "eth0")
	defer otherNamespace.Close()

	mustSucceed(first.Close())
	afterClose, lock := mustTake(l.Router, "eth0")
	defer afterClose.Close()
	mustSucceed(l.Router.Do(lock.Release))
	afterRelease, _ := mustTake(l.Router, "eth0")
	mustSucceed(afterRelease.Close())
}

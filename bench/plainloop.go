package main

import (
	"context"
	"errors"
	"os"

	"github.com/songgao/water"

	"github.com/weir-shaper/weir/internal/lab"
)

const plainDevice = "plain0"

// plainLoop is the least that a TUN program can do: it reads a packet and writes it back, with no
// offloads and no shaping, in a process of its own.
var plainLoop = contender{"plain loop", func(l *lab.Lab, _ shaping) (instance, error) {
	self, err := os.Executable()
	if err != nil {
		return instance{}, err
	}
	process, err := l.Start(l.Router, self, "--plain-loop")
	if err != nil {
		return instance{}, err
	}
	if err := process.Await(func() error {
		_, err := l.Router.Run("ip", "link", "set", plainDevice, "up", "txqueuelen", "4096")
		return err
	}); err != nil {
		return instance{}, err
	}
	_, err = l.Router.Shell("for v in -4 -6; do ip $v route add default dev " + plainDevice + " table 100; ip $v rule add iif lan table 100; done")
	return instance{process: process, stop: func() error {
		_, err := l.Router.Shell("for v in -4 -6; do ip $v rule del iif lan table 100; done")
		return errors.Join(err, process.Stop())
	}}, err
}}

func runPlainLoop(ctx context.Context, _ options) error {
	device, err := water.New(water.Config{
		DeviceType:             water.TUN,
		PlatformSpecificParams: water.PlatformSpecificParams{Name: plainDevice},
	})
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- echo(device) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

func echo(device *water.Interface) error {
	packet := make([]byte, fullPacketBytes)
	for {
		length, err := device.Read(packet)
		if err != nil {
			return err
		}
		if _, err := device.Write(packet[:length]); err != nil {
			return err
		}
	}
}

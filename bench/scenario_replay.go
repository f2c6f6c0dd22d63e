package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/prometheus/procfs"

	"github.com/weir-shaper/weir/internal/lab"
)

const (
	shortCapture, longCapture = 100_000, 500_000 // packets
	snapBytes                 = 256

	shortRate, longRate      = "100,000 packets, million/s", "500,000 packets, million/s"
	timeGrowth, memoryGrowth = "time for a packet, long ÷ short", "memory, long ÷ short"

	// noGrowth leaves room for noise. Growth with the file would make it five.
	noGrowth = 1.25
)

// How fast a capture is replayed, and whether a longer one of the same flows costs more than its share.
func init() {
	peer := inProcess("tcpdump", reading(func(setup) ([]string, error) { return []string{"tcpdump", "-nn", "-q", "-r"}, nil }))
	replay := inProcess(weir.name, reading(func(s setup) ([]string, error) {
		binary, err := lab.Binary()
		path, writeErr := s.writeLink("")
		return []string{binary, "replay", "--config", path}, errors.Join(err, writeErr)
	}))
	for _, flows := range []int{100, 10_000} {
		scenarios["replay"] = append(scenarios["replay"], trial{
			name: fmt.Sprintf("mix with calls, %d flows", flows), contenders: []contender{replay, peer}, against: []contender{peer},
			prepare: func(l *lab.Lab) error {
				return errors.Join(writeCapture(l, mixedPackets(flows), shortCapture), writeCapture(l, mixedPackets(flows), longCapture))
			},
			metrics: []metric{
				{shortRate, times(2, peer)}, {longRate, times(2, peer)},
				{timeGrowth, atMost(noGrowth)}, {name: peakMemory}, {memoryGrowth, atMost(noGrowth)},
			},
			measure: ownWork,
		})
	}
}

func capturePath(l *lab.Lab, packets int) string {
	return filepath.Join(l.Dir, fmt.Sprint(packets, ".pcap"))
}

func writeCapture(l *lab.Lab, load workload, packets int) error {
	file, err := os.Create(capturePath(l, packets))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	capture, start := pcapgo.NewWriter(buffered), time.Now()
	err = capture.WriteFileHeader(snapBytes, layers.LinkTypeRaw)
	for n := 0; n < packets && err == nil; n++ {
		ip := load.packet(n)
		kept := ip[:min(len(ip), snapBytes)]
		err = capture.WritePacket(gopacket.CaptureInfo{Timestamp: start.Add(time.Duration(n) * load.spacing), Length: len(ip), CaptureLength: len(kept)}, kept)
	}
	return errors.Join(err, buffered.Flush(), file.Close())
}

// reading measures a command that takes a capture as its last argument.
func reading(command func(setup) ([]string, error)) measurement {
	return func(ctx context.Context, s setup) (figures, error) {
		words, err := command(s)
		if err != nil {
			return nil, err
		}
		var speed, memory [2]float64
		for i, packets := range []int{shortCapture, longCapture} {
			start := time.Now()
			if memory[i], err = runForPeak(exec.CommandContext(ctx, words[0], append(words[1:], capturePath(s.lab, packets))...)); err != nil {
				return nil, fmt.Errorf("%s: %w", words[0], err)
			}
			speed[i] = float64(packets) / time.Since(start).Seconds() / 1e6
		}
		return figures{
			shortRate: speed[0], longRate: speed[1], timeGrowth: speed[0] / speed[1],
			peakMemory: memory[1] / mebibyte, memoryGrowth: memory[1] / memory[0],
		}, nil
	}
}

// runForPeak returns the most bytes that a command held. It watches them, since the figure that
// comes with the exit status includes the memory of this process.
func runForPeak(cmd *exec.Cmd) (peak float64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	process, findErr := procfs.NewProc(cmd.Process.Pid)
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for ticks := time.Tick(2 * time.Millisecond); ; {
		select {
		case err := <-exited:
			return peak, errors.Join(err, findErr)
		case <-ticks:
			if status, err := process.NewStatus(); err == nil { // it may just have ended
				peak = max(peak, float64(status.VmHWM))
			}
		}
	}
}

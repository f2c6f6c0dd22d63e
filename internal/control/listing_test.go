package control

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
	"github.com/weir-shaper/weir/sched"
)

func TestListingKeepsEveryFieldAcrossAReload(t *testing.T) {
	reloaded := &config.Link{Schedule: sched.Config{Classes: []sched.Class{{Name: "all"}}}, Rules: [][]classify.Rule{nil}}
	full := classify.FlowReport{
		Flow:  packet.Flow{Local: packet.Address{1}, LocalPort: 2, Remote: packet.Address{15: 3}, RemotePort: 400, Protocol: 5},
		Local: packet.Address{6}, LocalPort: 7, Packets: 8, Bytes: 9 << 40, Idle: 10e3, Rule: 1, CallPackets: 11,
		Call:    call.Report{Format: "RTP", Video: true, Measured: true, Loss: 0.5},
		Service: classify.Service{Sent: 12, Dropped: 13},
	}
	batches := []FlowBatch{
		{voiceAndRest, false, []classify.FlowReport{full, {Class: 1, Rule: -1}}},
		{voiceAndRest, false, nil},
		{reloaded, false, []classify.FlowReport{{Rule: -1, CallPackets: 1, Call: call.Report{Format: "RTP"}}}},
		{voiceAndRest, true, []classify.FlowReport{{}, full}},
	}
	var want Flows
	for _, batch := range batches {
		for _, report := range batch.Reports {
			want = append(want, NewFlowDescriber(batch.Link, batch.Download).Describe(&report))
		}
	}
	var wire bytes.Buffer
	if err := writeFlows(&wire, slices.Values(batches), new(describerCache)); err != nil {
		t.Fatal(err)
	}
	if _, err := readFlows(bytes.NewReader(wire.Bytes()[:wire.Len()-1]), new(FlowFilter)); err == nil {
		t.Error("a listing that was cut off passed for a whole one")
	}
	if got := must(readFlows(&wire, new(FlowFilter))); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestListingMakesNoGarbageForAFlow(t *testing.T) {
	const batchFlows, batchCount = 256, 100
	batch := FlowBatch{voiceAndRest, false, slices.Repeat([]classify.FlowReport{{Packets: 1}, {CallPackets: 1}}, batchFlows/2)}
	batches, words := slices.Values(slices.Repeat([]FlowBatch{batch}, batchCount)), new(describerCache)
	allocations := testing.AllocsPerRun(5, func() {
		if err := writeFlows(io.Discard, batches, words); err != nil {
			t.Fatal(err)
		}
	})
	// The race detector makes gob's own pool forget some buffers.
	if allocations > batchFlows*batchCount/20 {
		t.Errorf("%v allocations for %d flows", allocations, batchFlows*batchCount)
	}
	t.Log(allocations, "allocations")
}

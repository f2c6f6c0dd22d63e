package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/weir-shaper/weir/internal/lab"
	"github.com/weir-shaper/weir/internal/lab/traffic"
)

const (
	uploads = 16
	// The uploads get a head start to fill the link, and the call's first second is not counted.
	headStart, callOpening = 2 * time.Second, time.Second
)

// crowdedCall is what the server received.
type crowdedCall struct {
	voice, video traffic.Trace
	goodput      traffic.Rate // of all uploads
}

func showCall(ctx context.Context, l *lab.Lab) error {
	fmt.Printf("2. The crowded call. The client makes a video call, unmarked and on random ports, beside %d uploads.\n", uploads)
	fmt.Printf("First without weir, then with no more than:\n\nweir run %s\n\n", strings.Join(linkFlags, " "))
	without, with, err := withoutAndWith(l, "", func() (crowdedCall, error) { return call(ctx, l) })
	if err != nil {
		return err
	}
	results := newComparison()
	results.add("voice", without.voice, with.voice)
	results.add("video", without.video, with.video)
	results.AppendRow(table.Row{"uploads", "payload rate, all together", without.goodput, with.goodput})
	results.SetCaption("%v of the call, after its first second.", sendTime)
	fmt.Println(results.Render())
	return nil
}

func call(ctx context.Context, l *lab.Lab) (result crowdedCall, err error) {
	upload := traffic.Bulk{From: l.Client, To: l.Server, Destination: netip.AddrPortFrom(lab.Server4, 0)}
	crowd, err := traffic.StartCrowd(ctx, slices.Repeat([]traffic.Bulk{upload}, uploads)...)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, crowd.Stop()) }()
	time.Sleep(headStart)

	voice, video := traffic.Voice(callOpening+sendTime), traffic.Video(callOpening+sendTime, 0)
	var traces []traffic.Trace
	goodputs, err := crowd.Goodput(func() (err error) {
		traces, err = traffic.RunAll(ctx,
			traffic.Upload(l, lab.Server4, 0, voice).Dressed(traffic.G711),
			traffic.Upload(l, lab.Server4, 0, video).Dressed(traffic.H264))
		return err
	})
	if err != nil {
		return result, err
	}
	result.voice, result.video = traces[0].Since(callOpening, voice), traces[1].Since(callOpening, video)
	for _, goodput := range goodputs {
		result.goodput += goodput
	}
	return result, errors.Join(crossed(result.voice), crossed(result.video))
}

package control

import (
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/classify/call"
	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/packet"
)

// FlowBatch is some flows of one direction, with the link whose classes and
// rules they refer to. The reports hold until the next batch is asked for.
type FlowBatch struct {
	Link     *config.Link
	Download bool
	Reports  []classify.FlowReport
}

// page is a batch as gob carries it. Gob takes an array byte by byte, so what
// every flow has is laid out in slices, which it takes whole.
type page struct {
	Describer *FlowDescriber // nil if it is that of the page before
	Ends      []byte
	Counts    []int64
	Calls     []callDetail      // of the flows that have call packets
	Owners    []*classify.Owner // which Counts refer to, from 1
	Last      bool
	Busy      bool // the listing is refused
}

type callDetail struct {
	Call    call.Report
	Service classify.Service
}

const (
	addressBytes  = len(packet.Address{})
	endBytes      = addressBytes + 2
	countsPerFlow = 8
)

func (p *page) add(r *classify.FlowReport) {
	p.addEnd(&r.Flow.Local, r.Flow.LocalPort)
	p.addEnd(&r.Flow.Remote, r.Flow.RemotePort)
	p.addEnd(&r.Local, r.LocalPort)
	p.Counts = append(p.Counts, int64(r.Flow.Protocol), r.Packets, r.Bytes, int64(r.Idle), int64(r.Class), int64(r.Rule), r.CallPackets, p.addOwner(r.Owner))
	if r.CallPackets > 0 {
		p.Calls = append(p.Calls, callDetail{r.Call, r.Service})
	}
}

func (p *page) addOwner(owner *classify.Owner) (number int64) {
	if owner != nil && !slices.Contains(p.Owners, owner) {
		p.Owners = append(p.Owners, owner)
	}
	return int64(slices.Index(p.Owners, owner) + 1)
}

func (p *page) addEnd(address *packet.Address, port uint16) {
	p.Ends = binary.BigEndian.AppendUint16(append(p.Ends, address[:]...), port)
}

// take removes the first flow.
func (p *page) take() (r classify.FlowReport) {
	r.Flow.Local, r.Flow.LocalPort = p.takeEnd()
	r.Flow.Remote, r.Flow.RemotePort = p.takeEnd()
	r.Local, r.LocalPort = p.takeEnd()
	c := p.Counts
	r.Flow.Protocol, r.Packets, r.Bytes, r.Idle, r.Class, r.Rule, r.CallPackets = uint8(c[0]), c[1], c[2], time.Duration(c[3]), int(c[4]), int(c[5]), c[6]
	if owner := c[7]; owner > 0 {
		r.Owner = p.Owners[owner-1]
	}
	p.Counts = c[countsPerFlow:]
	if r.CallPackets > 0 {
		r.Call, r.Service, p.Calls = p.Calls[0].Call, p.Calls[0].Service, p.Calls[1:]
	}
	return r
}

func (p *page) takeEnd() (packet.Address, uint16) {
	end := p.Ends
	p.Ends = end[endBytes:]
	return packet.Address(end), binary.BigEndian.Uint16(end[addressBytes:])
}

var sparePages = sync.Pool{New: func() any { return new(page) }}

// writeFlows holds one page at a time, and makes no garbage for a flow.
func writeFlows(w io.Writer, batches iter.Seq[FlowBatch], words *describerCache) error {
	out, p := gob.NewEncoder(w), sparePages.Get().(*page)
	defer sparePages.Put(p)
	var told *FlowDescriber
	for batch := range batches {
		*p = page{Ends: p.Ends[:0], Counts: p.Counts[:0], Calls: p.Calls[:0], Owners: p.Owners[:0]}
		if describer := words.get(batch.Link, batch.Download); describer != told {
			p.Describer, told = describer, describer
		}
		for i := range batch.Reports {
			p.add(&batch.Reports[i])
		}
		if err := out.Encode(p); err != nil {
			return err
		}
	}
	return out.Encode(page{Last: true})
}

var errBusy = fmt.Errorf(`the daemon is already listing flows for %d clients; try again, or end some "weir flows" or "weir top"`, maxListings)

func refuseFlows(w io.Writer) error { return gob.NewEncoder(w).Encode(page{Busy: true}) }

func readFlows(r io.Reader, filter *FlowFilter) (Flows, error) {
	in := gob.NewDecoder(r)
	var (
		describer *FlowDescriber
		room      page
		fitting   Flows
		parts     []Flows // joined once, which copies less than a growing slice
	)
	for !room.Last {
		// Gob leaves out zero fields, so only plain slices can be used again.
		room = page{Ends: room.Ends[:0], Counts: room.Counts[:0]}
		if err := in.Decode(&room); err != nil {
			return nil, err
		}
		if room.Busy {
			return nil, errBusy
		}
		if room.Describer != nil {
			describer = room.Describer
		}
		fitting = fitting[:0]
		for unread := room; len(unread.Counts) > 0; {
			report := unread.take()
			if flow := describer.Describe(&report); filter.Fits(&flow) {
				fitting = append(fitting, flow)
			}
		}
		parts = append(parts, slices.Clone(fitting))
	}
	return slices.Concat(parts...), nil
}

// describerCache spells the rules of a link once, however often it is asked.
type describerCache struct {
	mu               sync.Mutex
	upload, download describedLink
}

type describedLink struct {
	link      *config.Link
	describer *FlowDescriber
}

func (c *describerCache) get(link *config.Link, download bool) *FlowDescriber {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := &c.upload
	if download {
		known = &c.download
	}
	if known.link != link {
		*known = describedLink{link, NewFlowDescriber(link, download)}
	}
	return known.describer
}

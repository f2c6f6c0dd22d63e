package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/weir-shaper/weir/internal/config"
	"github.com/weir-shaper/weir/internal/control"
	"github.com/weir-shaper/weir/internal/replay"
)

type score struct{ files, miscounted, media, found, other, mistaken int }

// row is a line of a table, by the names of the columns.
type row map[string]string

func readTable(path string) (rows []row, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma, reader.LazyQuotes = '\t', true
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(lines) < 2 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	for _, line := range lines[1:] {
		r := row{}
		for i, column := range lines[0] {
			r[column] = line[i]
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// scoreFolder writes a line for each thing that is wrong.
func scoreFolder(folder string, faults io.Writer) (s score, err error) {
	files, err := readTable(filepath.Join(folder, "files.tsv"))
	if err != nil {
		return s, err
	}
	flows, err := readTable(filepath.Join(folder, "flows.tsv"))
	if err != nil {
		return s, err
	}
	replayed := map[string]control.Flows{}
	for _, file := range files {
		s.files++
		result, err := replayFile(filepath.Join(folder, file["file"]))
		if err != nil {
			s.miscounted++
			fmt.Fprintf(faults, "unread      %s: %v\n", file["file"], err)
			continue
		}
		replayed[file["file"]] = result.Flows
		got := fmt.Sprint(result.Packets, result.IPPackets, result.IPBytes)
		if want := file["packets"] + " " + file["ip_packets"] + " " + file["ip_bytes"]; got != want {
			s.miscounted++
			fmt.Fprintf(faults, "miscounted  %s: packets, IP packets and bytes are %s, not %s\n", file["file"], got, want)
		}
	}
	for _, labelled := range flows {
		if err := s.judge(labelled, replayed[labelled["file"]], faults); err != nil {
			return s, err
		}
	}
	return s, nil
}

func replayFile(path string) (*replay.Result, error) {
	cfg, err := config.Source{Flags: map[string][]string{"upload": {"1gbit"}}}.Load()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return replay.Run(file, replay.Options{Config: cfg})
}

// judge takes a flow for found at half of its packets, and for mistaken at a tenth.
func (s *score) judge(labelled row, flows control.Flows, faults io.Writer) error {
	packets, err := strconv.ParseInt(labelled["packets"], 10, 64)
	if err != nil {
		return fmt.Errorf("flows.tsv: %w", err)
	}
	var flow control.Flow
	if i := slices.IndexFunc(flows, labelled.describes); i >= 0 {
		flow = flows[i]
	}
	fault := func(verdict string) {
		fmt.Fprintf(faults, "%-11s %s: %s %s port %s to %s port %s (%s): %d packets, %d seen, %d taken for a call\n", verdict, labelled["file"],
			labelled["proto"], labelled["src"], labelled["sport"], labelled["dst"], labelled["dport"], labelled["kind"], packets, flow.Packets, flow.CallPackets)
	}
	if flow.Packets != packets {
		fault("differs")
	}
	switch labelled["label"] {
	case "media":
		if s.media++; 2*flow.CallPackets >= packets {
			s.found++
		} else {
			fault("missed")
		}
	case "other":
		if s.other++; 10*flow.CallPackets >= packets {
			s.mistaken++
			fault("false")
		}
	}
	return nil
}

func (r row) describes(flow control.Flow) bool {
	isEnd := func(addressColumn, portColumn string, address netip.Addr, port uint16) bool {
		labelled, err := netip.ParseAddr(r[addressColumn])
		return err == nil && labelled == address && r[portColumn] == strconv.Itoa(int(port))
	}
	return r["proto"] == flow.Proto && isEnd("src", "sport", flow.Src, flow.SrcPort) && isEnd("dst", "dport", flow.Dst, flow.DstPort)
}

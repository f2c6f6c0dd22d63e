package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-shaper/weir/internal/capture"
	"github.com/weir-shaper/weir/packet/packettest"
)

// inFolderWithCaptures returns what is in three.pcap. Beside it are cut.pcap,
// which lacks the last byte, text.pcap, and alias.pcap, a link to the first.
func inFolderWithCaptures(t *testing.T) []byte {
	t.Chdir(t.TempDir())
	var file bytes.Buffer
	writer := capture.NewWriter(&file)
	for second := range int64(3) {
		writer.Write(time.Unix(second, 0), packettest.Spec{Length: 500}.Bytes(), 500)
	}
	for _, err := range []error{
		writer.Flush(),
		os.WriteFile("three.pcap", file.Bytes(), 0o600),
		os.WriteFile("cut.pcap", file.Bytes()[:file.Len()-1], 0o600),
		os.WriteFile("text.pcap", []byte("some text"), 0o600),
		os.Symlink("three.pcap", "alias.pcap"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func TestReplayOnAnIdleLinkWritesWhatItRead(t *testing.T) {
	input := inFolderWithCaptures(t)
	wantOutput(t, "replay --upload 1mbit --out out.pcap --plot plot.svg three.pcap", "3 packets", "1500 bytes", "default 3 3 0")
	if out, err := os.ReadFile("out.pcap"); !bytes.Equal(out, input) {
		t.Errorf("the output differs: %v", err)
	}
	if plot, err := os.ReadFile("plot.svg"); !bytes.Contains(plot, []byte("upload default")) {
		t.Errorf("the plot lacks the class: %v", err)
	}
}

func TestReplayOfACutOffFileGivesResultsAndFails(t *testing.T) {
	inFolderWithCaptures(t)
	stdout, stderr, exitStatus := weir("replay --upload 1mbit --json cut.pcap")
	var result struct {
		IPBytes int `json:"ip_bytes"`
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || result.IPBytes != 1000 || exitStatus != exitFailed || !strings.Contains(stderr, "cut off after 2") {
		t.Errorf("exit %d, %s%s", exitStatus, stdout, stderr)
	}
}

func TestARefusedReplayChangesNoFile(t *testing.T) {
	input := inFolderWithCaptures(t)
	for _, c := range []struct {
		arguments  string
		exitStatus int
		message    string
	}{
		{"--out three.pcap three.pcap", exitBadInput, "overwrite the capture"},
		{"--out alias.pcap three.pcap", exitBadInput, "overwrite the capture"},
		{"--out a.svg --plot ./a.svg three.pcap", exitBadInput, "overwrite --out"},
		{"--plot a.gif three.pcap", exitBadInput, ".svg or .png"},
		{"--local lan three.pcap", exitBadInput, "--local"},
		{"--mtu 20 three.pcap", exitBadInput, "--mtu"},
		{"--out three.pcap --plot a.png text.pcap", exitFailed, "not a capture"},
		{"--out a.pcap --plot none/a.png three.pcap", exitFailed, "none/a.png: no such file"},
		{"--out a.pcap none.pcap", exitFailed, "none.pcap: no such file"},
	} {
		stdout, stderr, exitStatus := weir("replay --upload 1mbit " + c.arguments)
		if exitStatus != c.exitStatus || stdout != "" || !strings.Contains(stderr, c.message) {
			t.Errorf("%s: exit %d, %s%s", c.arguments, exitStatus, stdout, stderr)
		}
		names, _ := filepath.Glob("*")
		if kept, _ := os.ReadFile("three.pcap"); len(names) != 4 || !bytes.Equal(kept, input) {
			t.Errorf("%s changed the files: %q", c.arguments, names)
		}
	}
}

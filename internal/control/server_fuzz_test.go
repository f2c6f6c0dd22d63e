package control

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"time"
)

func FuzzARequestGetsOneAnswerAndOnlyAReloadReloads(f *testing.F) {
	for _, seed := range []string{`{"command":"status"}`, `{"command":"flows"}`, `{"command":"reload","revert_after_ns":-1}`, `{"command":7}`, `[`, ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		var reloads, listings int
		server := Server{answers: Answers{
			Status:  func() Status { return Status{} },
			Flows:   func(func(FlowBatch) bool) { listings++ },
			Reload:  func(time.Duration) (string, error) { reloads++; return "done", nil },
			Confirm: func() (string, error) { return "", io.EOF },
		}}
		var answer bytes.Buffer
		if err := server.answer(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(sent), &answer}); err != nil {
			t.Fatal(err)
		}
		if listings == 0 && (!json.Valid(answer.Bytes()) || bytes.Count(answer.Bytes(), []byte("\n")) != 1) {
			t.Errorf("the answer is %q", answer.Bytes())
		}
		if reloads > 1 || reloads == 1 && !bytes.Contains(sent, []byte(reloadCommand)) && !bytes.Contains(sent, []byte(`\u`)) {
			t.Errorf("%d reloads", reloads)
		}
	})
}

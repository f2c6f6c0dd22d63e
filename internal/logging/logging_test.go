package logging

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// journal is a log's reader. It takes nothing while stuck is open.
type journal struct {
	stuck chan struct{}
	mu    sync.Mutex
	text  strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	if j.stuck != nil {
		<-j.stuck
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) want(t *testing.T, count int, text string) {
	t.Helper()
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	if got := strings.Count(j.text.String(), text); got != count {
		t.Errorf("%q appears %d times, want %d, in:\n%.4000s", text, got, count, &j.text)
	}
}

func TestFrequentMessageIsThinnedToItsLatestAndHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		log, _ := New(&j)
		for i := range 100 {
			log.With("file", "a b").Info("reloaded", "number", i+1)
		}
		log.Warn("waiting")
		j.want(t, 20, `level=INFO msg=reloaded file="a b"`)
		j.want(t, 1, "level=WARN msg=waiting\n")
		time.Sleep(5 * time.Second)
		j.want(t, 1, "number=100 suppressed=79\n")
	})
}

func TestSteadyFloodLeavesTwelveLinesAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		log, _ := New(&j)
		for range 620 {
			log.Info("again")
			time.Sleep(100 * time.Millisecond)
		}
		j.want(t, 20+12, "again")
	})
}

func TestFlushWritesWhatIsHeldBackOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		log, flush := New(&j)
		for range 30 {
			log.Info("again")
		}
		flush()
		j.want(t, 1, "suppressed=9\n")
		time.Sleep(time.Minute)
		j.want(t, 21, "again")
	})
}

func TestEverNewMessagesShareALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		log, _ := New(&j)
		for i := range 10_000 {
			log.Info(fmt.Sprint(i))
		}
		j.want(t, maxMessages+burstLines, "\n")
	})
}

func TestStuckReaderHoldsUpNobodyAndLearnsWhatItLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := journal{stuck: make(chan struct{})}
		log, flush := New(&j)
		log.Info("first")
		synctest.Wait()
		start := time.Now()
		for range 10 {
			log.Info("long", "text", strings.Repeat("x", 100_000)) // two fit in 256 KiB
		}
		flush()
		if waited := time.Since(start); waited != flushPatience {
			t.Errorf("logging and flushing took %v", waited)
		}
		close(j.stuck)
		j.want(t, 2, "msg=long")
		j.want(t, 1, "lost=8\n")
	})
}

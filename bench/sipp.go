package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-shaper/weir/internal/lab"
)

//go:embed sipcall.xml
var sipScenario string

// callBySIP has SIPp call another SIPp, which echoes the voice.
func callBySIP(_ context.Context, l *lab.Lab, length time.Duration, talk func(func(context.Context) error) error) error {
	const sipPort = 5060
	scenario := filepath.Join(l.Dir, "sipcall.xml")
	text := strings.Replace(sipScenario, "CLIP", filepath.Join(l.Dir, g711Clip), 1)
	if err := os.WriteFile(scenario, []byte(text), 0o600); err != nil {
		return err
	}
	callee, err := serve(l, sipPort, "sipp", strings.Fields(fmt.Sprintf(
		"-nostdin -sn uas -i %v -p %d -rtp_echo -mp %d", lab.Server4, sipPort, callVoicePort))...)
	if err != nil {
		return err
	}
	err = talk(func(ctx context.Context) error {
		flags := fmt.Sprintf("%v:%d -nostdin -i %v -m 1 -d %d -sf", lab.Server4, sipPort, lab.Client4, length.Milliseconds())
		_, _, err := runProgram(ctx, l.Client, "sipp", append(strings.Fields(flags), scenario)...)
		return err
	})
	return errors.Join(err, callee.Stop())
}

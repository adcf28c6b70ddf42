package command

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

func TestHugeOutputFromACommandThatNeverReadsKeepsItsEnd(t *testing.T) {
	peer := agenttest.New(t, func(p *agenttest.Peer) {
		p.Say(strings.Repeat("先", 11<<20/3), "the end")
		p.Exit(nil)
	})
	peer.Launch.Command = "agent"
	result, err := peer.OneTurn(t, Kind{})
	got := result.Message
	if err != nil || len(got) > maxMessage || len(got) < maxMessage-8 || !utf8.ValidString(got) || !strings.HasSuffix(got, "the end") {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func TestExitCodeSaysWhoseFaultItIs(t *testing.T) {
	for code, want := range map[int]model.Cause{1: model.CauseIssue, -1: model.CauseIssue, 126: model.CauseMissing, 127: model.CauseMissing} {
		peer := agenttest.New(t, func(p *agenttest.Peer) {
			p.Say("got this far")
			p.Exit(&agent.ExitError{Code: code, Message: "its last words"})
		})
		peer.Launch.Command = "agent"
		_, err := peer.OneTurn(t, Kind{})
		if agenttest.Cause(err) != want || !strings.Contains(err.Error(), "its last words") || len(peer.Events(agent.Said)) != 1 {
			t.Errorf("exit %d: got %#v after %+v", code, err, peer.Events(agent.Said))
		}
	}
}

func FuzzTail(f *testing.F) {
	f.Add([]byte("先先先\xff\x00先"), uint8(4), uint8(2))
	f.Add([]byte("abcdefghijklmnopqrstuvwxyz"), uint8(5), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, limit, chunk uint8) {
		output := tail{limit: int(limit), wrote: func() {}}
		for piece := range slices.Chunk(data, int(chunk)+1) {
			if _, err := output.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if got := output.text(); len(got) > int(limit) || !utf8.ValidString(got) || strings.Contains(got, "\x00") {
			t.Errorf("got %q", got)
		}
	})
}

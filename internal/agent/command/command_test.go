package command

import (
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
	if err != nil || len(got) > maxMessage+8 || len(got) < maxMessage-8 || !utf8.ValidString(got) || !strings.HasSuffix(got, "the end") {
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

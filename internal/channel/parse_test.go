package channel

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"podium/internal/model"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "250ms": 250 * time.Millisecond, "5m": 5 * time.Minute, "2d": 48 * time.Hour, "": 0,
		"-1s": -1, "1h30m": 90 * time.Minute, "1h2d": -1, "5mm": -1, "s": -1, "999999999d": -1,
	} {
		if got, err := ParseDuration("it", text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func FuzzRoleKeepsItsPrompt(f *testing.F) {
	f.Add("provider: \"Codex\" # the best\nmodel: m", "You help.\n---\nMore.")
	f.Fuzz(func(t *testing.T, settings, prompt string) {
		_, _ = parseRole(settings)
		got, ok := parseRole("---\n" + settings + "\n---\n" + prompt)
		if !ok || !strings.HasSuffix(got.prompt, strings.TrimSpace(prompt)) {
			t.Errorf("got %+v, %v", got, ok)
		}
	})
}

func FuzzImportedEventIsWrittenAsItWasRead(f *testing.F) {
	f.Add(`{"kind":"message","by":"a","to":["b"],"detail":3,"x":{"y":null},"seq":2,"ts":"2026-01-02T03:04:06.000Z"}`)
	f.Fuzz(func(t *testing.T, line string) {
		var first, second model.Event
		if json.Unmarshal([]byte(line), &first) != nil {
			return
		}
		written, err := json.Marshal(first)
		if err != nil || json.Unmarshal(written, &second) != nil && first.At.UTC().Year() >= 0 && first.At.UTC().Year() <= 9999 {
			t.Fatalf("wrote %s, %v", written, err)
		}
		if second.Stored != "" && (second.Stored != first.Stored || second.Seq != first.Seq) {
			t.Errorf("read %+v, then %+v", first, second)
		}
	})
}

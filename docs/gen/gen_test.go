package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"podium/internal/workflow"
)

func TestReferencesAreCurrent(t *testing.T) {
	want, err := references()
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || !bytes.Equal(got, content) {
			t.Errorf("docs/%s is stale: run `make docs`", name)
		}
	}
}

func TestKeyReferenceRefusesToDifferFromTheSchema(t *testing.T) {
	const row = `[[key "agent.max_turns"]]`
	for replacement, want := range map[string]string{
		"":                              "needs a row for agent.max_turns",
		row + `[[key "agent.max_wit"]]`: "has no key agent.max_wit",
		`[[key "agent.max_turns" "7"]]`: "gives the default of agent.max_turns",
	} {
		_, err := keyReference(workflow.Schema(), strings.Replace(keysTemplate, row, replacement, 1))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: got %v, want %q", replacement, err, want)
		}
	}
}

func TestManPageShowsHelpLiterally(t *testing.T) {
	cmd := &cobra.Command{Use: "copy <name>", Short: "Copy", Long: ".env is read\nfrom C:\\n"}
	cmd.Flags().IntP("max-tries", "n", 3, "how many `tries`")
	cmd.Flags().Bool("secret", false, "")
	_ = cmd.Flags().MarkHidden("secret")
	page := string(manPage(cmd))
	for _, want := range []string{"copy <name>", "\n\\&.env is read\n", `C:\en`, `\-n, \-\-max\-tries TRIES`, "how many tries (default 3)"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing from:\n%s", want, page)
		}
	}
	if strings.Contains(page, "secret") {
		t.Errorf("a hidden flag is shown:\n%s", page)
	}
}

package cli

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestLogFileKeepsOneEarlierFile(t *testing.T) {
	log := &logFile{name: filepath.Join(t.TempDir(), "log"), limit: 8}
	if err := log.open(); err != nil {
		t.Fatal(err)
	}
	defer log.close()
	for _, record := range []string{"one\n", "two\n", "six\n", "ten\n", "end\n"} {
		if _, err := io.WriteString(log, record); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{log.name: "end\n", log.name + ".1": "six\nten\n"} {
		if got, _ := os.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

package cli

import (
	"io"
	"strings"
	"testing"
)

func TestALineThatComesAfterTheLogHasClosedIsDropped(t *testing.T) {
	var out strings.Builder
	w := newQueuedWriter(&out)
	_, _ = io.WriteString(w, "in time\n")
	w.Close()
	_, _ = io.WriteString(w, "late\n")
	if out.String() != "in time\n" {
		t.Errorf("it wrote %q", out.String())
	}
}

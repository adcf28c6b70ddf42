package cli

import (
	"bufio"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAPatchIsPrintedInPiecesAsTextUpToItsRoom(t *testing.T) {
	for room, want := range map[int]string{math.MaxInt: "+é\\x1b\n-two\n", 8: "+é\\x1b\n-tw…"} {
		var shown strings.Builder
		out := &printer{app: &app{noColor: true}, raw: bufio.NewWriter(&shown)}
		_, err := io.Copy(&patchPrinter{out: out, room: room}, iotest.OneByteReader(strings.NewReader("+é\x1b\n-two\n")))
		if out.Flush() != nil || shown.String() != want || errors.Is(err, errEnough) != (room == 8) {
			t.Errorf("with room for %d: got %q, %v", room, shown.String(), err)
		}
	}
}

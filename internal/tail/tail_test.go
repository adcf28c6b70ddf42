package tail

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzKeepsAValidEnd(f *testing.F) {
	f.Add([]byte("先先先\xff\x00先"), uint8(4), uint8(2))
	f.Add([]byte("abcdefghij klmnopqrstuvwxyz"), uint8(20), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, limit, chunk uint8) {
		w := New(int(limit))
		for piece := range slices.Chunk(data, int(chunk)+1) {
			_, _ = w.Write(piece)
		}
		got := w.String()
		if len(data) > int(limit) {
			got = strings.TrimPrefix(got, "[…]")
		}
		clean := utf8.Valid(data) && !slices.Contains(data, 0)
		if len(got) > int(limit) || !utf8.ValidString(got) || strings.Contains(got, "\x00") || clean && !strings.HasSuffix(string(data), got) {
			t.Errorf("got %q", got)
		}
	})
}

package web

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func FuzzTextIsQuotedTheSameInPieces(f *testing.F) {
	f.Add([]byte("+日本語 \"😀\" \xff\xe2\x82 \x00"), uint8(0))
	f.Add([]byte("aé😀😀"), uint8(4))
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		text = append(text, '\n')
		var out bytes.Buffer
		writer := &jsonText{out: &out}
		for piece := range slices.Chunk(text, int(size)+1) {
			_, _ = writer.Write(piece)
		}
		if whole, _ := json.Marshal(string(text)); `"`+out.String()+`"` != string(whole) {
			t.Errorf("%s in pieces, %s at once", &out, whole)
		}
	})
}

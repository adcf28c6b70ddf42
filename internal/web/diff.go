package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"podium/internal/review"
)

type shownDiff struct {
	review.Span
	Diff string `json:"diff"`
}

// streamDiff writes a shownDiff as git makes the patch, which may be larger than the scheduler should ever hold.
func (s *Server) streamDiff(ctx context.Context, in *Named) (func(huma.Context), error) {
	issue, _, err := s.desk.Find(in.Identifier)
	if err != nil {
		return nil, err
	}
	span, err := review.SpanOf(ctx, s.desk.Project, issue)
	if err != nil {
		return nil, err
	}
	empty, err := json.Marshal(shownDiff{Span: span})
	return func(response huma.Context) {
		const end = `"}`
		response.SetHeader("Content-Type", "application/json")
		out := response.BodyWriter()
		_, _ = out.Write(bytes.TrimSuffix(empty, []byte(end)))
		// A patch ends with a line, so nothing is left over.
		if review.Patch(response.Context(), s.desk.Project, issue, span, false, &jsonText{out: out}) != nil {
			panic(http.ErrAbortHandler) // It is too late for a status, and a part must not pass for the whole.
		}
		_, _ = fmt.Fprintln(out, end)
	}, err
}

// jsonText writes text as the inside of a JSON string.
type jsonText struct {
	out io.Writer
	// partial is the start of a character whose end is yet to come.
	partial []byte
}

func (j *jsonText) Write(data []byte) (int, error) {
	text := append(j.partial, data...) //nolint:gocritic // It is set from text below.
	end := len(text)
	for start := max(0, end-utf8.UTFMax+1); start < end; start++ {
		if !utf8.FullRune(text[start:]) {
			end = start
		}
	}
	quoted, _ := json.Marshal(string(text[:end]))
	j.partial = bytes.Clone(text[end:])
	_, err := j.out.Write(quoted[1 : len(quoted)-1])
	return len(data), err
}

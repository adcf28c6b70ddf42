package github

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"podium/internal/model"
	"podium/internal/tail"
	"podium/internal/tracker"
)

// jobLog is the part of an Actions job's log that tells why it failed, or else why there is none.
func (s *Pulls) jobLog(ctx context.Context, repo string, job int64) string {
	excerpt, err := s.readJobLog(ctx, s.repoURL(repo)+"/actions/jobs/"+strconv.FormatInt(job, 10)+"/logs")
	if err != nil {
		return "Its log cannot be read: " + err.Error()
	}
	return "From its log:\n" + excerpt
}

func (s *Pulls) readJobLog(ctx context.Context, address string) (string, error) {
	response, err := s.Do(ctx, tracker.Request{Method: http.MethodGet, URL: address})
	if err != nil {
		return "", err
	}
	if response.Status != http.StatusFound {
		return failingPart(strings.NewReader(string(response.Body))), s.Decode(response, nil)
	}
	// The log is on another host, which gets no token.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, response.Header.Get("Location"), nil)
	if err != nil {
		return "", err
	}
	log, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return "", failed.Err // The address holds a signature.
	} else if err != nil {
		return "", err
	}
	defer log.Body.Close()
	if log.StatusCode != http.StatusOK {
		return "", errors.New(log.Status)
	}
	return failingPart(log.Body), nil
}

const maxExcerpt = 8 << 10

// failingPart is the end of the first step that has an error, with that step's name; or with none, the end of the log.
func failingPart(log io.Reader) string {
	step, kept, failed := "", tail.New(maxExcerpt), false
	for lines := bufio.NewReader(log); ; {
		// A longer line comes in pieces.
		raw, _, err := lines.ReadLine()
		line := strings.TrimPrefix(string(raw), "\ufeff")
		stamp, rest, _ := strings.Cut(line, " ")
		if _, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			line = rest
		}
		begins := strings.HasPrefix(line, "##[group]Run ")
		switch {
		case err != nil, failed && (begins || line == "Post job cleanup."):
			return strings.TrimSpace(model.Printable(step + kept.String()))
		case begins:
			step, kept = model.Clip(strings.TrimPrefix(line, "##[group]"), 300)+"\n", tail.New(maxExcerpt)
		case line != "##[endgroup]":
			failed = failed || strings.HasPrefix(line, "##[error]")
			_, _ = io.WriteString(kept, ansi.Strip(line)+"\n")
		}
	}
}

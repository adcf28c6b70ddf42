package github

import (
	"errors"
	"net/http"
	"net/http/httptest"

	"podium/internal/standin/site"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

// The site's types for pull requests.
//
//nolint:revive // package site documents each
type (
	PullRequest     = site.PullRequest
	PullRequestView = site.PullRequestView
	InlineComment   = site.InlineComment
	CheckResult     = site.CheckResult
	ProtectSpec     = site.ProtectSpec
)

// The ways to merge, and the states of a review.
const (
	MergeCommit = site.MergeCommit
	Squash      = site.Squash
	Rebase      = site.Rebase

	Approved         = site.Approved
	ChangesRequested = site.ChangesRequested
	Commented        = site.Commented
	Pending          = site.Pending
)

// readLog serves a job's log, which no schema describes and no token may be sent to.
func (v *vendor) readLog(r *http.Request, call *hosted.Request) hosted.Exchange {
	call.Operation = "job-log"
	if r.Header.Get("Authorization") != "" {
		return invalid(errors.New("a token was sent to the host of the logs"), http.StatusForbidden)
	}
	return hosted.Exchange{Answer: func(graphql.Twist) hosted.Response {
		recorder := httptest.NewRecorder()
		v.site.Logs().ServeHTTP(recorder, r)
		return hosted.Response{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.Bytes()}
	}}
}

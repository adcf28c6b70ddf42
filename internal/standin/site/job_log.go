package site

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// LogPrefix begins the paths that Logs serves, which are no part of the API.
const LogPrefix = "/_logs/"

func (r *Repo) job(id string) *check {
	return find(r.checks, func(c *check) bool { return !c.isStatus && !c.running() && strconv.FormatInt(c.id, 10) == id })
}

func (c *call) getJobLog(r *Repo) reply {
	job := r.job(c.PathValue("id"))
	if job == nil {
		return notFound
	}
	// GitHub keeps logs on another host, which is what makes an HTTP client withhold its token.
	host := strings.Replace(c.site.url, "127.0.0.1", "localhost", 1)
	c.header.Set("Location", fmt.Sprintf("%s%s%s/%d?expires=%d", host, LogPrefix, r.FullName(), job.id, c.site.now().Add(time.Minute).Unix()))
	return reply{status: http.StatusFound}
}

// Logs returns the handler of the links to job logs. A link lasts a minute, and is refused with a token.
func (s *Site) Logs() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+LogPrefix+"{owner}/{repo}/{id}", func(w http.ResponseWriter, r *http.Request) {
		defer s.read()()
		var job *check
		if repo := s.repos[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("repo"))]; repo != nil {
			job = repo.job(r.PathValue("id"))
		}
		expires, _ := strconv.ParseInt(r.FormValue("expires"), 10, 64) // a bad one has expired
		if job == nil || s.now().Unix() > expires || r.Header.Get("Authorization") != "" {
			http.Error(w, "Server failed to authenticate the request.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, job.log()) // a client that has hung up needs no answer
	})
	return mux
}

// log wraps a step's output as Actions does, down to the byte order mark.
func (c *check) log() string {
	text := "Current runner version: '2.330.0'\n##[group]Operating System\nUbuntu\n##[endgroup]\n" +
		"##[group]Run actions/checkout@v5\nwith:\n  fetch-depth: 1\n##[endgroup]\nHEAD is now at " + c.commit + "\n" +
		"##[group]Run " + c.name + "\n\x1b[36;1m" + c.name + "\x1b[0m\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n" +
		strings.TrimSuffix(c.text, "\n") + "\n"
	if c.failed() {
		text += "##[error]Process completed with exit code 1.\n"
	}
	var log strings.Builder
	log.WriteString("\ufeff")
	for line := range strings.Lines(text + "Post job cleanup.\nCleaning up orphan processes\n") {
		log.WriteString(c.at.Format("2006-01-02T15:04:05.0000000Z ") + line)
	}
	return log.String()
}

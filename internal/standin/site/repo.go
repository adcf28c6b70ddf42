package site

import (
	"cmp"
	"strings"
	"time"
)

// Role is what a person may do in a repository or project.
type Role int

// The roles, each of which includes those before it.
const (
	None Role = iota
	Read
	Triage
	Write
	Maintain
	Admin
)

func (r Role) String() string {
	return [...]string{"none", "read", "triage", "write", "maintain", "admin"}[r]
}

// RepoSpec describes a new repository.
type RepoSpec struct {
	Private bool
	// DefaultBranch is main if empty.
	DefaultBranch string
	// CloneURL is reported as given. The site itself serves no git.
	CloneURL string
}

// Repo is a repository.
type Repo struct {
	identity
	site    *Site
	owner   *account
	name    string
	spec    RepoSpec
	created time.Time
	roles   map[*account]Role
	labels  map[string]*label // by name in lower case
	// numbered holds whatever was given each number, even if it has since been deleted or transferred.
	numbered []*Issue

	git        *bareRepo
	pulls      []*PullRequest
	protection ProtectSpec
	checks     []*check
	ci         func(commit string) []CheckResult
	tested     map[string]bool // the commits that ci has had
}

type label struct {
	identity
	name string
}

// AddRepo creates the repository "owner/name".
func (s *Site) AddRepo(fullName string, spec RepoSpec) *Repo {
	defer s.change()()
	owner, name, _ := strings.Cut(fullName, "/")
	spec.DefaultBranch = cmp.Or(spec.DefaultBranch, "main")
	spec.CloneURL = cmp.Or(spec.CloneURL, s.url+"/"+fullName+".git")
	r := &Repo{site: s, owner: s.owner(owner), name: name, spec: spec, created: s.now(), labels: map[string]*label{}}
	r.identity = s.identify("R", r)
	r.roles = map[*account]Role{r.owner: Admin}
	s.repos[strings.ToLower(fullName)] = r
	return r
}

// FullName is "owner/name".
func (r *Repo) FullName() string { return r.owner.login + "/" + r.name }

// Grant sets a person's role. Anyone can read a public repository.
func (r *Repo) Grant(login string, role Role) {
	defer r.site.change()()
	r.roles[r.site.user(login)] = role
}

// SetPrivate changes the visibility.
func (r *Repo) SetPrivate(private bool) {
	defer r.site.change()()
	r.spec.Private = private
}

// Issue returns the issue or pull request that was given a number, or nil.
func (r *Repo) Issue(number int) *Issue {
	defer r.site.read()()
	return r.issue(number)
}

func (r *Repo) issue(number int) *Issue {
	if number < 1 || number > len(r.numbered) {
		return nil
	}
	return r.numbered[number-1]
}

func (r *Repo) issues() []*Issue {
	var issues []*Issue
	for at, i := range r.numbered {
		if i.repo == r && i.number == at+1 && !i.deleted {
			issues = append(issues, i)
		}
	}
	return issues
}

func (r *Repo) role(user *account) Role {
	if r.spec.Private {
		return r.roles[user]
	}
	return max(Read, r.roles[user])
}

// association says nothing reliable about permission: a private member, even an administrator, is NONE.
func (r *Repo) association(user *account) string {
	switch {
	case user == r.owner:
		return "OWNER"
	case !r.owner.organization && r.roles[user] > None:
		return "COLLABORATOR"
	}
	return "NONE"
}

// label creates the label if need be. The first spelling stays.
func (r *Repo) label(name string) *label {
	key := strings.ToLower(name)
	if r.labels[key] == nil {
		r.labels[key] = &label{r.site.identify("LA", nil), name}
	}
	return r.labels[key]
}

func (r *Repo) webURL() string { return r.site.url + "/" + r.FullName() }

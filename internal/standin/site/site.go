// Package site is a small GitHub in memory: its state, its REST handlers and its GraphQL resolvers.
// It depends on no schema and not on package testing.
//
// Every exported method is safe for concurrent use. A person is named by login, and exists from the first mention;
// a login that ends in [bot] is an app's, and an empty author is a deleted account. These methods check no permissions,
// and panic on a name that the caller should have created.
package site

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// Site is one GitHub host.
type Site struct {
	url     string
	clock   func() time.Time
	changed func()

	mu       sync.Mutex
	lastID   int64
	accounts map[string]*account // by login in lower case
	tokens   map[string]*account
	repos    map[string]*Repo // by full name in lower case
	projects []*Project
	nodes    map[string]node
	limit    int
	apps     []*App
	leases   map[string]lease  // by token
	scopes   map[string]string // by token
}

// New returns an empty site that is served at url. It calls changed after each change made through its methods.
func New(url string, now func() time.Time, changed func()) *Site {
	return &Site{
		url: url, clock: now, changed: changed, limit: HourlyLimit,
		// Real ids have outgrown 32 bits, and are never an issue's number.
		lastID: 5_000_000_000,
		leases: map[string]lease{}, scopes: map[string]string{},
		accounts: map[string]*account{}, tokens: map[string]*account{}, repos: map[string]*Repo{}, nodes: map[string]node{},
	}
}

// identity is a record's REST id and GraphQL id.
type identity struct {
	id     int64
	nodeID string
}

// account is a user or an organization.
type account struct {
	identity
	login        string
	organization bool
	created      time.Time
	quotas       map[string]*Quota
}

// AddUser creates a user. Only one who is to own a repository or project needs it: an unknown owner becomes an organization.
func (s *Site) AddUser(login string) {
	defer s.change()()
	s.user(login)
}

// AddToken returns a new token for a user. A user's tokens share a quota, but not their ETags.
func (s *Site) AddToken(login string) string {
	defer s.change()()
	token := fmt.Sprintf("ghp_%036d", s.identify("", nil).id)
	s.tokens[token] = s.user(login)
	return token
}

// SetToken makes a token of the caller's choice valid for a user, or a revoked one valid again.
func (s *Site) SetToken(token, login string) {
	defer s.change()()
	s.tokens[token] = s.user(login)
}

// SetScopes has REST report a token's scopes, as it does for a classic one. They limit nothing.
func (s *Site) SetScopes(token string, scopes ...string) {
	defer s.change()()
	s.scopes[token] = strings.Join(scopes, ", ")
}

// RevokeToken makes a token invalid.
func (s *Site) RevokeToken(token string) {
	defer s.change()()
	delete(s.tokens, token)
}

// Token takes the token from an Authorization header, in either of its forms.
func Token(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "token") {
		return token
	}
	return ""
}

// change locks the site, and returns what unlocks it and tells of the change.
func (s *Site) change() func() {
	s.mu.Lock()
	return func() {
		s.mu.Unlock()
		s.changed()
	}
}

// read locks the site, and returns what unlocks it.
func (s *Site) read() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Site) now() time.Time { return s.clock().UTC().Truncate(time.Second) }

// identify gives out the next ids. GraphQL can look the record up by its own, unless it is nil.
func (s *Site) identify(prefix string, record node) identity {
	s.lastID++
	id := identity{s.lastID, fmt.Sprintf("%s_kw%x", prefix, s.lastID)}
	if record != nil {
		s.nodes[id.nodeID] = record
	}
	return id
}

func (s *Site) user(login string) *account  { return s.account(login, false) }
func (s *Site) owner(login string) *account { return s.account(login, true) }

func (s *Site) account(login string, organization bool) *account {
	key := strings.ToLower(login)
	if s.accounts[key] == nil && login != "" {
		a := &account{login: login, organization: organization, created: s.now(), quotas: map[string]*Quota{}}
		a.identity = s.identify(a.kind()[:1], a)
		s.accounts[key] = a
	}
	return s.accounts[key]
}

func (a *account) kind() string {
	switch {
	case a.organization:
		return "Organization"
	case strings.HasSuffix(a.login, "[bot]"):
		return "Bot"
	}
	return "User"
}

func (a *account) name() string {
	if a == nil {
		return ""
	}
	return a.login
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func filtered[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

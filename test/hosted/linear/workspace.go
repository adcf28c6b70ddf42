package linear

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// webURL starts the addresses of pages. They are only ever shown or parsed.
const webURL = "https://linear.app/workspace"

// record is what every entity has.
type record struct {
	id     string
	serial int64

	created, updated, archived time.Time
}

func (r *record) base() *record { return r }

func (s *Server) record() record {
	s.serial++
	return record{id: uuid.NewString(), serial: s.serial, created: s.now(), updated: s.now()}
}

type user struct {
	record
	name string
}

// credential is whose a token is, and of which kind. That is also what a quota belongs to.
type credential struct {
	user  *user
	oauth bool
}

// AddUser creates a person, whose email is name@example.com, and returns their id.
func (s *Server) AddUser(name string) string {
	defer s.change()()
	return s.user(name).id
}

// AddKey returns a new API key, which is sent bare.
func (s *Server) AddKey(name string) string { return s.addCredential("lin_api_", name, false) }

// AddOAuthToken returns a new OAuth token, which is sent after Bearer.
func (s *Server) AddOAuthToken(name string) string { return s.addCredential("lin_oauth_", name, true) }

// RevokeToken makes a key or token invalid.
func (s *Server) RevokeToken(token string) {
	defer s.change()()
	delete(s.credentials, token)
}

func (s *Server) addCredential(prefix, name string, oauth bool) string {
	defer s.change()()
	token := fmt.Sprintf("%s%040d", prefix, s.record().serial)
	s.credentials[token] = credential{s.user(name), oauth}
	return token
}

// user is nil for an empty name.
func (s *Server) user(name string) *user {
	u := find(s.users, func(u *user) bool { return u.name == name })
	if u == nil && name != "" {
		u = &user{s.record(), name}
		s.users = append(s.users, u)
	}
	return u
}

func (u *user) String() string {
	if u == nil {
		return ""
	}
	return u.name
}

// State is a workflow state. Its Type is triage, backlog, unstarted, started, completed, canceled or duplicate.
type State struct{ Name, Type string }

// DefaultStates are those of a team that was given none.
var DefaultStates = []State{
	{"Backlog", "backlog"}, {"Todo", "unstarted"}, {"In Progress", "started"}, {"In Review", "started"},
	{"Done", "completed"}, {"Canceled", "canceled"}, {"Duplicate", "duplicate"},
}

// Team owns issues and their states.
type Team struct {
	record
	server     *Server
	key, name  string
	states     []*state
	lastNumber int
}

type state struct {
	record
	State
	team *Team
}

// AddTeam creates a team whose issues are KEY-1, KEY-2 and so on.
func (s *Server) AddTeam(key, name string, states ...State) *Team {
	defer s.change()()
	t := &Team{record: s.record(), server: s, key: key, name: name}
	if len(states) == 0 {
		states = DefaultStates
	}
	for _, spec := range states {
		t.states = append(t.states, &state{s.record(), spec, t})
	}
	s.teams = append(s.teams, t)
	return t
}

// ID is the team's UUID.
func (t *Team) ID() string { return t.id }

// AddState adds a workflow state, and returns its id.
func (t *Team) AddState(name, stateType string) string {
	defer t.server.change()()
	added := &state{t.server.record(), State{name, stateType}, t}
	t.states = append(t.states, added)
	return added.id
}

// StateID is the id of the state with a name.
func (t *Team) StateID(name string) string {
	defer t.server.read()()
	return t.state(name).id
}

func (t *Team) state(name string) *state {
	found := find(t.states, func(s *state) bool { return s.Name == name })
	if found == nil {
		panic(fmt.Sprintf("the team %s has no state %q", t.key, name))
	}
	return found
}

// label belongs to a team, or to the workspace if that is nil.
type label struct {
	record
	name string
	team *Team
}

// AddLabel creates a label of the whole workspace, and returns its id.
func (s *Server) AddLabel(name string) string {
	defer s.change()()
	return s.label(nil, name).id
}

// AddLabel creates a label of the team, unless the workspace has one of that name, and returns its id.
func (t *Team) AddLabel(name string) string {
	defer t.server.change()()
	return t.server.label(t, name).id
}

func (s *Server) label(team *Team, name string) *label {
	l := find(s.labels, func(l *label) bool { return l.name == name && l.usableIn(team) })
	if l == nil {
		l = &label{s.record(), name, team}
		s.labels = append(s.labels, l)
	}
	return l
}

func (l *label) usableIn(team *Team) bool { return l.team == nil || l.team == team }

// Project groups issues, across teams.
type Project struct {
	record
	name  string
	teams []*Team
}

// AddProject creates a project.
func (s *Server) AddProject(name string, teams ...*Team) *Project {
	defer s.change()()
	p := &Project{s.record(), name, teams}
	s.projects = append(s.projects, p)
	return p
}

// ID is the project's UUID.
func (p *Project) ID() string { return p.id }

// SlugID is the hexadecimal tail of the project's URL.
func (p *Project) SlugID() string { return p.id[len(p.id)-12:] }

// Slug is the last part of the project's URL: its name, then SlugID.
func (p *Project) Slug() string { return slug(p.name) + "-" + p.SlugID() }

// URL is the project's page.
func (p *Project) URL() string { return webURL + "/project/" + p.Slug() }

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func slug(text string) string {
	return strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

func find[T any](items []*T, wanted func(*T) bool) *T {
	if at := slices.IndexFunc(items, wanted); at >= 0 {
		return items[at]
	}
	return nil
}

func filtered[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

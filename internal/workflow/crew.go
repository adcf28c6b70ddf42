package workflow

import (
	"regexp"
	"strings"
	"time"

	"podium/internal/agent"
)

const (
	defaultCrewPoll    = 2 * time.Second
	defaultCrewStartup = time.Minute
)

// teamNotations has each program's form of team_spec. Both take a word of any
// other form for the start of the task, and then start three workers.
var teamNotations = map[string]struct{ usual, pattern, expected string }{
	kindOMX: {"1:executor", `^COUNT(:NAME)?$`, "1 to 20 workers and their role, such as 2:executor"},
	kindOMC: {"1:claude", `^COUNT(:NAME){0,2}(,COUNT(:NAME){0,2})*$`, "1 to 20 workers and their program, such as 2:claude or 1:claude:executor,1:codex"},
}

// readCrew returns the settings of omx or omc, and the command if binary_path gives one.
func readCrew(kind string, s *section) (options agent.CrewOptions, command string) {
	return agent.CrewOptions{
		TeamSpec:       readTeamSpec(kind, s.get("team_spec")),
		PollInterval:   s.get("poll_interval_ms").milliseconds(defaultCrewPoll, 1),
		StartupTimeout: s.get("startup_timeout_ms").milliseconds(defaultCrewStartup, 1),
		Ralph:          s.get("ralph").boolean(false),
	}, s.get("binary_path").verbatim()
}

func readTeamSpec(kind string, v value) string {
	notation, spec := teamNotations[kind], strings.ToLower(v.text())
	if spec == "" {
		return notation.usual
	}
	pattern := strings.NewReplacer("COUNT", `([1-9]|1[0-9]|20)`, "NAME", `[a-z][a-z0-9-]*`).Replace(notation.pattern)
	if !regexp.MustCompile(pattern).MatchString(spec) {
		v.mustBe(notation.expected)
	}
	return spec
}

package doctor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/project"
	"podium/internal/secret"
)

// scrubber is stricter than a project's redactor, since a bundle goes to strangers. It also works
// when the workflow does not load, which is when a bundle is most wanted and least is known.
type scrubber struct {
	known *secret.Redactor
	// short are secrets that the redactor passes over, lest it garble ordinary words.
	short []string
	// assigned finds what comes before the value in NAME=value, name: value and --name value, and address a URL.
	assigned, address, jsonText *regexp.Regexp
}

// newScrubber takes the texts of files in which a person may have written a secret.
func newScrubber(p *project.Project, written ...string) *scrubber {
	s := &scrubber{
		known:    p.Redactor,
		assigned: regexp.MustCompile(`(?i)(--[\w-]+ +|[\w.-]+\\?["']?[ \t]*[:=][ \t]*)(\\?["']|[|>]-?\s+)?(?:(?:bearer|basic|token) +)?`),
		address:  regexp.MustCompile(`\b[a-z][a-z0-9+]*://[^\s"'\\<>,}\]]+`),
		jsonText: regexp.MustCompile(`"(?:[^"\\]|\\.)*"`),
	}
	home, _ := os.UserHomeDir()
	p.LearnLogins(agent.Host{Home: home, Environ: os.Environ()})
	if p.State != "" {
		token, _ := os.ReadFile(filepath.Join(p.State, "token"))
		s.learn(string(token))
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); secret.Is(name, value) && !strings.HasPrefix(value, "/") {
			s.learnVariable(name, value)
		}
	}
	// Every value in .env, whatever its name, and whether or not the file parses.
	dotEnv, _ := os.ReadFile(filepath.Join(p.Dir, ".env"))
	for line := range strings.Lines(string(dotEnv)) {
		name, value, found := strings.Cut(line, "=")
		if !found {
			value = line // It may be the rest of a key.
		}
		bare, _, _ := strings.Cut(value, " #")
		for _, value := range []string{value, bare} {
			s.learnVariable(strings.TrimSpace(name), strings.Trim(value, "\"' \t\r\n"))
		}
	}
	servers, _ := os.ReadFile(filepath.Join(p.Dir, project.ServersFile))
	for _, text := range append(written, string(servers)) {
		s.eachSecret(text, func(value string) string { s.learn(value); return value })
		// What follows a notification's host is all that it takes to post there, whether Podium does that or a command.
		for _, match := range regexp.MustCompile(`\b(?:url["']?\s*[:=]\s*["']?|(?:curl|wget)\b(?:\\\n|.)*?)\w+://[^/\s]+/([^\s"',}]+)`).FindAllStringSubmatch(text, -1) {
			s.learn(match[1])
		}
	}
	return s
}

func (s *scrubber) learnVariable(name, value string) {
	const shortest = 5
	if s.learn(value); secret.Is(name, value) && len(value) >= shortest && !isHarmless(name, value) {
		s.short = append(s.short, value)
	}
}

// learn also takes the form that a value has inside JSON, as in an agent's log.
func (s *scrubber) learn(values ...string) {
	for _, value := range values {
		quoted, _ := json.Marshal(value)
		s.known.Learn(value, string(quoted[1:len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
	}
}

// eachSecret replaces the values that their place shows to be secrets.
func (s *scrubber) eachSecret(text string, replace func(value string) string) string {
	text = s.address.ReplaceAllStringFunc(text, func(address string) string {
		scheme, rest, _ := strings.Cut(address, "://")
		if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.Contains(rest[:at], ":") || at > 0 && !strings.Contains(rest[:at], "/") && strings.HasPrefix(scheme, "http") {
			return scheme + "://" + replace(rest[:at]) + rest[at:]
		}
		return address
	})
	var scrubbed strings.Builder
	for {
		at := s.assigned.FindStringSubmatchIndex(text)
		if at == nil {
			return scrubbed.String() + text
		}
		name, ends := strings.Trim(text[at[2]:at[3]], "-\\\"':= \t"), " \t\r\n\"'\\,;{}[]"
		if opening := text[max(0, at[4]):max(0, at[5])]; strings.ContainsAny(opening, `"'`) {
			ends = opening + "\n"
		}
		scrubbed.WriteString(text[:at[1]])
		// Any other value is searched again, as it may hold the next name.
		if text = text[at[1]:]; !isSecretName(name) {
			continue
		}
		value := text
		if end := strings.IndexAny(text, ends); end >= 0 {
			value = text[:end]
		}
		if !isHarmless(name, value) {
			scrubbed.WriteString(replace(value))
			text = text[len(value):]
		}
	}
}

func isSecretName(name string) bool {
	return secret.Is(strings.NewReplacer("-", "_", ".", "_").Replace(name), "") || strings.EqualFold(name, "authorization")
}

// isHarmless is true of a count of tokens, of a variable's name, and of what is no value.
func isHarmless(name, value string) bool {
	isCount := strings.Contains(strings.ToLower(name), "tokens") && strings.Trim(value, "0123456789_") == ""
	return isCount || strings.HasPrefix(value, "$") || slices.Contains([]string{"", "null", "true", "false", secret.Mask}, value)
}

func (s *scrubber) text(text string) string {
	text = s.known.Redact(text)
	for _, value := range s.short {
		text = strings.ReplaceAll(text, value, secret.Mask)
	}
	return s.eachSecret(text, func(string) string { return secret.Mask })
}

// document scrubs each string of some JSON by itself, so that it stays JSON.
func (s *scrubber) document(document string) string {
	return s.jsonText.ReplaceAllStringFunc(document, func(quoted string) string {
		var text string
		_ = json.Unmarshal([]byte(quoted), &text)
		scrubbed, _ := json.Marshal(s.text(text))
		return string(scrubbed)
	})
}

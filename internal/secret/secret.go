// Package secret knows which values are credentials, and keeps them out of text.
package secret

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// minLength keeps values such as "true" or "dummy" from masking ordinary words.
const minLength = 8

var (
	// nameParts count between underscores, and nameWords anywhere, as in PGPASSWORD.
	nameParts = []string{"PASS", "KEY", "AUTH", "PAT", "DSN", "WEBHOOK", "COOKIE"}
	nameWords = []string{"TOKEN", "SECRET", "PASSW", "PASSPHRASE", "APIKEY", "CREDENTIAL", "_PWD"}
)

// Is reports whether a variable looks like a credential, by its name or its value.
func Is(name, value string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(nameWords, func(word string) bool { return strings.Contains(name, word) }) ||
		slices.ContainsFunc(strings.Split(name, "_"), func(part string) bool { return slices.Contains(nameParts, part) }) ||
		len(loginsIn(value)) > 0
}

// loginsIn returns the password, or else the token that stands as the user, of every URL in a value.
func loginsIn(value string) (logins []string) {
	for _, rest := range strings.Split(value, "://")[1:] {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			if user, password, hasPassword := strings.Cut(authority[:at], ":"); hasPassword {
				logins = append(logins, password)
			} else if len(user) >= minLength {
				logins = append(logins, user)
			}
		}
	}
	return logins
}

// isPlain reports whether a value is a short word or number, such as "postgres".
// Masking that would garble ordinary text, and protect nothing.
func isPlain(value string) bool {
	const longestWord = 12
	return len(value) <= longestWord && (strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(value, "0123456789") == "")
}

// Redactor masks the secrets that it was told of, and tokens of well-known shapes.
// The zero value is ready to use, from any goroutine.
type Redactor struct {
	learning sync.Mutex
	values   atomic.Pointer[[]string]
}

// Learn adds values to mask.
func (r *Redactor) Learn(values ...string) {
	r.learning.Lock()
	defer r.learning.Unlock()
	known := slices.Clone(r.known())
	for _, value := range values {
		// Logs are redacted line by line, so each line of a key counts by itself.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minLength && !isPlain(line) && !slices.Contains(known, line) {
				known = append(known, line)
			}
		}
	}
	// Longest first, in case one holds another.
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	r.values.Store(&known)
}

// LearnVariable adds a variable's value if it looks like a credential.
func (r *Redactor) LearnVariable(name, value string) {
	// A path says where a secret is, as in SSH_AUTH_SOCK; it is not one.
	if Is(name, value) && !isPath(value) {
		r.Learn(append(loginsIn(value), value)...)
	}
}

// isPath asks whether the first folder exists, since a key in base64 may start with a slash too.
func isPath(value string) bool {
	rest, absolute := strings.CutPrefix(value, "/")
	top, _, nested := strings.Cut(rest, "/")
	if !absolute || !nested || top == "" {
		return false
	}
	_, err := os.Lstat("/" + top)
	return err == nil
}

func (r *Redactor) known() []string {
	if values := r.values.Load(); values != nil {
		return *values
	}
	return nil
}

// hints are cheap to search for; the expression runs only on text that holds one.
var hints = []string{"sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "lin_api_", "xox", "AKIA", "npm_", "eyJ", "PRIVATE KEY"}

var shapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(sk-[\w-]{24,}|ghs_\d+_[\w-]+\.[\w-]+\.[\w-]+|gh[posu]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|lin_api_\w{30,}|` +
		`xox[a-z]-[\w-]{20,}|AKIA[0-9A-Z]{16}|npm_[A-Za-z0-9]{36}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(-----END [A-Z ]*PRIVATE KEY-----)?`)
})

// Redact returns text with its secrets masked.
func (r *Redactor) Redact(text string) string {
	if len(text) < minLength {
		return text
	}
	for _, value := range r.known() {
		text = strings.ReplaceAll(text, value, Mask)
	}
	if slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(text, hint) }) {
		return shapes().ReplaceAllLiteralString(text, Mask)
	}
	return text
}

// LearnDocument adds the values of a JSON document whose keys look like credentials.
func (r *Redactor) LearnDocument(document []byte) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil {
		return
	}
	for name, field := range fields {
		var value string
		if json.Unmarshal(field, &value) != nil {
			r.LearnDocument(field)
		} else if Is(name, value) {
			r.Learn(value)
		}
	}
}

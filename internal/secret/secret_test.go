package secret

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRedactMasksSecretsAndNothingElse(t *testing.T) {
	var r Redactor
	r.LearnVariable("GITHUB_TOKEN", "planted-token")
	r.LearnVariable("DATABASE_URL", "postgres://app:planted-password@localhost/db")
	r.LearnVariable("SIGNING_KEY", "first-planted-line\nsecond-planted-line")
	r.LearnVariable("SSH_AUTH_SOCK", filepath.Join(os.TempDir(), "agent"))
	r.LearnVariable("AWS_SECRET_ACCESS_KEY", "/planted+in/base64")
	r.LearnVariable("KEYBOARD", "international")
	r.LearnVariable("POSTGRES_PASSWORD", "postgres")
	r.LearnVariable("PGPASSWORD", "planted-pg")
	r.LearnVariable("GOPROXY", "https://one.example,https://planted-user-token@two.example")
	r.LearnDocument([]byte(`{"tokens":{"refresh_token":"planted-refresh"},"oauth":{"accessToken":"planted-access","plan":"enterprise"}}`))
	for text, want := range map[string]string{
		"a planted-token, planted-password":                                    "a [redacted], [redacted]",
		"second-planted-line planted-refresh planted-access":                   "[redacted] [redacted] [redacted]",
		"(ghs_12_eyJhbGciOiJFUzI1NiJ9.eyJw-l_anted.pl-ant_ed-).":               "([redacted]).",
		"planted-pg planted-user-token":                                        "[redacted] [redacted]",
		"key=sk-ant-0123456789abcdef0123456789.":                               "key=[redacted].",
		"-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----": "[redacted]",
		"key /planted+in/base64":                                               "key [redacted]",
		filepath.Join(os.TempDir(), "agent") + " international postgres enterprise task-0123456789abcdef0123456789": "",
	} {
		if got := r.Redact(text); got != want && (want != "" || got != text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

package workflow

import (
	"net/url"
	"strings"
)

// Database says where a project's store is, if not in its state folder.
type Database struct {
	// URL is empty for SQLite. It may hold a password.
	URL string
	// CheckpointURL is the git remote through which work passes between hosts, or empty for the work's own.
	CheckpointURL string
}

func readDatabase(s *section) Database {
	address, checkpoints := s.get("url"), s.get("checkpoint_url")
	d := Database{URL: address.text(), CheckpointURL: checkpoints.text()}
	// The address is never quoted.
	if parsed, err := url.Parse(d.URL); d.URL != "" && (err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		address.fail("must be like postgres://user@host:5432/name")
	} else if HasPassword(address.verbatim()) {
		address.fail("has a password, which agents could read here; write $PODIUM_DATABASE_URL, and set that")
	}
	if d.CheckpointURL != "" && d.URL == "" {
		checkpoints.fail("is for a cluster, which needs database.url")
	} else if strings.HasPrefix(d.CheckpointURL, "-") || HasPassword(checkpoints.verbatim()) {
		checkpoints.fail("must be the address of a git repository, with no password")
	}
	return d
}

// HasPassword reports whether a URL spells one out.
func HasPassword(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	_, has := parsed.User.Password()
	return has || parsed.Query().Has("password")
}

// MayNameDatabase is false for nearly every workflow that has no database.url, at far less than the cost of loading it.
func (s Source) MayNameDatabase() bool {
	_, path, _ := s.locate()
	text, _ := s.read(path)
	return strings.Contains(text, "database")
}

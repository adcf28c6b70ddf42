// Package inquiry answers a question about past and waiting work from the records. It
// picks the topic by the question's words, so it needs no model and spends nothing.
package inquiry

import (
	"slices"
	"strings"
	"unicode"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Answer is one to a question.
type Answer struct {
	// Topic is what the question was taken to be about.
	Topic string `json:"topic"`
	Text  string `json:"answer"`
	// Issues are those that the text names.
	Issues []string `json:"issues"`
}

// topic is something that can be asked about. A word of the question that starts with one of its stems asks for it.
type topic struct {
	name   string
	stems  []string
	answer func(*records) (text string, issues []string)
}

// topics has the narrower first: "why did it fail" is about failures.
var topics = []topic{
	{"failures", []string{"error", "fail", "crash", "broke"}, (*records).failures},
	{"spend", []string{"cost", "token", "spen", "expens", "dollar"}, (*records).spend},
	{"turns", []string{"turn"}, (*records).turns},
	{"time", []string{"long", "time", "duration", "slow"}, (*records).durations},
	{"review", []string{"review", "approv", "gate", "ready"}, (*records).inReview},
	{"stuck", []string{"stuck", "block", "park", "wait", "why", "need"}, (*records).stuck},
}

// Ask answers for the issue that a question names, or else on its topic.
func Ask(p *project.Project, question string) (*Answer, error) {
	outlook, err := control.Look(p)
	if err != nil {
		return nil, err
	}
	words := strings.FieldsFunc(strings.ToLower(question), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("#/-_.", r)
	})
	return store.Get(p.Store, func(tx *store.Tx) (*Answer, error) {
		issue, err := named(tx, words)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(topics, func(t topic) bool { return t.askedBy(words) })
		if issue == nil && at < 0 {
			return nil, model.Errorf(model.CodeInvalid, "ask about an issue by its identifier, or about failures, cost, turns, time, what is in review or what is stuck")
		}
		r, err := read(tx, outlook, issue)
		if err != nil {
			return nil, err
		}
		if issue != nil {
			return &Answer{Topic: "issue", Text: r.about(issue), Issues: []string{issue.Identifier}}, nil
		}
		text, issues := topics[at].answer(r)
		return &Answer{Topic: topics[at].name, Text: text, Issues: append([]string{}, issues...)}, nil
	})
}

func (t topic) askedBy(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc(t.stems, func(stem string) bool { return strings.HasPrefix(word, stem) })
	})
}

// named finds "POD-3", "shop#12", "#12" or "issue 12", and returns nil if there is none.
func named(tx *store.Tx, words []string) (*model.Issue, error) {
	for i, word := range words {
		word = strings.TrimRight(word, ".")
		stem := strings.TrimRight(word, "0123456789")
		plain := strings.HasSuffix(stem, "#") || stem == "" && i > 0 && words[i-1] == "issue"
		if stem == word || !plain && !strings.HasSuffix(stem, "-") {
			continue
		}
		issue, err := tx.Issue(word)
		if model.HasCode(err, model.CodeNotFound) {
			numbering, numberingErr := tx.Numbering()
			switch {
			case numberingErr != nil:
				return nil, numberingErr
			case stem == "" || stem == "#":
				return tx.Issue(numbering.Prefix + "-" + word[len(stem):])
			case !plain && !strings.EqualFold(stem, numbering.Prefix+"-"):
				continue // It is some other word, such as utf-8.
			}
		}
		return issue, err
	}
	return nil, nil //nolint:nilnil // no issue is named
}

package workflow

import (
	"testing"
	"time"

	"podium/internal/model"
)

func TestPrompt(t *testing.T) {
	priority := 0
	full := PromptData{
		Issue: &model.Issue{
			ID: 7, Identifier: "P-7", Title: "Fix {{ attempt }}", State: model.Retry, Priority: &priority, Labels: []string{"Bug", "ui"},
			Assignee: "ann", Work: model.Work{Branch: "podium/P-7"}, CreatedAt: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		},
		Description: "{% include 'x' %}",
		Blockers:    []*model.Issue{{ID: 1, Identifier: "P-1", State: model.Done}, {ID: 2, Identifier: "P-2", State: model.Review}},
		Attempt:     2,
	}
	bare := PromptData{Issue: &model.Issue{Identifier: "P-8", Title: "Bare"}}
	const fullText, bareText = "\n\n# P-7: Fix {{ attempt }}\n\n{% include 'x' %}", "\n\n# P-8: Bare"

	for _, c := range []struct{ body, full, bare string }{
		{"", defaultInstructions + " " + defaultRetryNote + fullText, defaultInstructions + bareText},
		{"Fix the issue.{% if attempt %} Try {{ attempt }}.{% endif %}", "Fix the issue. Try 2." + fullText, "Fix the issue." + bareText},
		{"{% raw %}{{ issue.x }}{% endraw %}{% comment %}{{ issue }}{% endcomment %}", "{{ issue.x }}" + fullText, "{{ issue.x }}" + bareText},
		{"{{issue.title}}|{{ issue.description }}", "Fix {{ attempt }}|{% include 'x' %}", "Bare|"},
		{"{{ issue.id }} {{ issue.state }} {{ issue.priority }} {{ issue.assignee_id }} {{ issue.branch_name }}", "7 retry 0 ann podium/P-7", "0"},
		{"{{ issue.url }}{{ issue.native_ref }}{{ issue.updated_at }}{{ issue.dispatchable }} {{ issue.created_at }}", "true 2026-03-04T05:06:07Z", "true"},
		{"a {{- issue.labels -}} |{{ issue.labels | join: '+' }}|{{ issue.labels.size }}|{{ issue.blocked_by }}", "abug, ui|bug+ui|2|P-1, P-2", "a||0|"},
		{"{% for b in issue.blocked_by %}{{ b.identifier }}={{ b.state }} {% else %}free{% endfor %}", "P-1=done P-2=review", "free"},
		{"{{ issue.description | default: 'none' | upcase }}", "{% INCLUDE 'X' %}", "NONE"},
		{"{% if issue.labels != empty %}a{% endif %}{% if issue.labels == blank %}b{% endif %}{% if issue.description == blank %}c{% endif %}" +
			"{% if issue.description != empty %}d{% endif %}{% if issue.labels contains 'ui' %}e{% endif %}", "ade", "bc"},
		{"{% assign n = issue.labels | size %}{% capture c %}x{% endcapture %}{% for i in (1..n) reversed limit: 5 %}{{ forloop.index }}{{ c }}{% endfor %}" +
			"{% if false %}{{ issue['title'].size }}{{ issue.blocked_by[0].state }}{{ 'no.name' | truncate: 2.5, \"| x\" }}{% endif %}", "1x2x", ""},
		{"{{ issue.id }}\n```\n---\nchecks: x\n---\n```", "7\n```\n---\nchecks: x\n---\n```", "0\n```\n---\nchecks: x\n---\n```"},
	} {
		t.Run(c.body, func(t *testing.T) {
			w := mustLoad(t, c.body)
			got, err := w.Prompt(full)
			must(t, err)
			wantEqual(t, c.full, got)
			got, err = w.Prompt(bare)
			must(t, err)
			wantEqual(t, c.bare, got)
		})
	}
}

func TestFaultyPromptsAreRefusedAtLoad(t *testing.T) {
	for _, c := range []struct{ body, code, message string }{
		{"{{ issue.titel }}", CodeTemplateRender, `WORKFLOW.md:6: in {{ issue.titel }}: issue has no field "titel"; did you mean "title"?`},
		{"{{ title }}", CodeTemplateRender, ":6: in {{ title }}: undefined variable; the prompt has issue, attempt, execution_phase"},
		{"{% if atempt %}x{% endif %}", CodeTemplateRender, ":6: in {% if atempt %}"},
		{"{{ issue.body | default: 'x' }}", CodeTemplateRender, `no field "body"`},
		{"{% if attempt %}\n\n{{ nope }}{% endif %}", CodeTemplateRender, ":8: in {{ nope }}"},
		{"{% unless issue.description %}{{ nope }}{% endunless %}", CodeTemplateRender, "{{ nope }}"},
		{"{% for b in issue.blocked_by %}{{ b.nope }}{% endfor %}", CodeTemplateRender, "{{ b.nope }}"},
		{"{{ issue.labels.first }}", CodeTemplateRender, "guard it with {% if %}"},
		{"{{ issue.title | shout }}", CodeTemplateRender, `undefined filter "shout"`},
		{"{% include 'notes.md' %}", CodeTemplateParse, `undefined tag "include"`},
		{"{% render 'notes.md' %}", CodeTemplateParse, `undefined tag "render"`},
		{"{% if attempt %}", CodeTemplateParse, ":6: in {% if attempt %}: unterminated"},
		{"{{ .issue.title }}", CodeTemplateLanguage, ":6: the prompt is a Go template"},
		{"{{ issue.labels | join(', ') }}", CodeTemplateLanguage, ":6: the prompt is Jinja"},
		{"{{ issue.title issue.url }}", CodeTemplateParse, "syntax error"},
		{"{% if attempt == 9 %}\n{{ nope }}{% endif %}", CodeTemplateRender, ":7: in {{ nope }}: undefined variable"},
		{"{% if false and issue.titel %}{% endif %}", CodeTemplateRender, `did you mean "title"?`},
		{"{% case issue.state %}{% when 'Land' %}{{ issue.url | shout }}{% endcase %}", CodeTemplateRender, `undefined filter "shout"`},
		{"{% if false %}{% for b in issue.blocked_by %}{{ b.stat }}{% endfor %}{% endif %}", CodeTemplateRender, `b has no field "stat"; did you mean "state"?`},
		{"{% if false %}{{ pull_request_context.primary_pull_request.repository.ownr }}{% endif %}", CodeTemplateRender, `did you mean "owner"?`},
		{"{% if false %}{{ issue.labels.count }}{% endif %}", CodeTemplateRender, "issue.labels is a list"},
		{"\n{{ issue.title }", CodeTemplateParse, ":7: {{ is not closed"},
		{"{% comment %} the rest", CodeTemplateParse, ":6: {% comment %} is never closed by {% endcomment %}"},
	} {
		t.Run(c.body, func(t *testing.T) {
			_, err := Load(sourceIn(newProject(t, files{FileName: front("checks: x") + "\nFirst line.\n" + c.body})))
			wantError(t, err, c.code, c.message)
		})
	}
}

func TestPromptFailsInABranchThatLoadCouldNotTake(t *testing.T) {
	w := mustLoad(t, "{% if attempt == 9 %}{{ attempt | divided_by: 0 }}{% endif %}")
	_, err := w.Prompt(PromptData{Issue: &model.Issue{}, Attempt: 9})
	wantError(t, err, CodeTemplateRender, "WORKFLOW.md:1: ")
}

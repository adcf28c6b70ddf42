package selftest

import (
	"context"
	"slices"
)

type scenario struct {
	name  string
	steps []step
}

type step struct {
	name string
	do   func(*fixture, context.Context) error
}

const openingStep = "open the pull request"

func scenarios() []scenario {
	code := []step{
		{"work on the issue", (*fixture).work},
		{"publish nothing before approval", (*fixture).nothingPublished},
		{"edit the pull request's text", (*fixture).editPullText},
		{openingStep, (*fixture).openPull},
	}
	opened := slices.Concat([]step{{"file an issue", (*fixture).fileCode}}, code, []step{{"link it on the issue", (*fixture).linked}})
	researched := []step{
		{"file a question", (*fixture).fileQuestion},
		{"research it", (*fixture).research},
		{"edit the answer", (*fixture).editAnswer},
		{"post the answer", (*fixture).postAnswer},
	}
	finish := []step{{"merge it", (*fixture).merge}, {"finish the issue", (*fixture).finished}}
	update := []step{{"push the update", (*fixture).pushUpdate}, {"act on feedback only once", (*fixture).staysQuiet}}
	return []scenario{
		{"code_happy_path", slices.Concat(opened, finish)},
		{"research_answer_review", researched},
		{"research_to_code_follow_up", slices.Concat(researched, []step{{"create the code follow-up", (*fixture).followUp}}, code, finish)},
		{"pr_review_comments", slices.Concat(opened,
			[]step{{"review it on GitHub", (*fixture).review}, {"address the comments", (*fixture).rework}}, update, finish)},
		{"ci_failure_fix", slices.Concat(opened,
			[]step{{"fail a check on GitHub", (*fixture).failCheck}, {"fix the failure", (*fixture).rework}}, update,
			[]step{{"pass the check", (*fixture).passCheck}}, finish)},
	}
}

// Scenarios lists the names, with the default first.
func Scenarios() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.name)
	}
	return names
}

package workflow

import (
	"testing"

	"podium/internal/model"
)

func TestNewLabelNeitherReplacesTheReviewerNorLiftsThePlan(t *testing.T) {
	wf := Defaults()
	wf.Routes = []Route{
		{Labels: []string{"docs"}, Review: Review{Agent: &Choice{Model: "lenient"}}},
		{Review: Review{Human: true, Agent: &Choice{Model: "strict"}}, PlanFirst: true},
	}
	got := wf.For(&model.Issue{State: model.Todo, Labels: []string{"docs"}, Overrides: model.Overrides{Routed: &model.Routing{State: "todo"}}})
	if !got.Review.Human || got.Review.Agent.Model != "strict" || !got.PlanFirst {
		t.Errorf("human: %v, reviewer: %s, plan first: %v", got.Review.Human, got.Review.Agent.Model, got.PlanFirst)
	}
}

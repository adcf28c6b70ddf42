package runner

import (
	"cmp"
	"fmt"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/workflow"
)

// overspent returns an outcome if the issue's agents may spend no more.
func overspent(tx *store.Tx, wf *workflow.Workflow, issue *model.Issue) error {
	controls, err := tx.Controls()
	if err != nil {
		return err
	}
	day, err := tx.DaySpend()
	if err != nil {
		return err
	}
	line, err := tx.Lineage(issue)
	if err != nil {
		return err
	}
	if outcome := plan.Overspent(line[len(line)-1], day, plan.Limits(wf, &controls, tx.Now)); outcome != nil {
		return outcome
	}
	return nil
}

// price completes an event's usage. It fails if a dollar limit is set that the usage cannot be held to.
func (l *live) price(event agent.Event) (model.Usage, error) {
	used, budget, name := event.Usage, l.role.cell.Workflow.Budget, cmp.Or(l.role.model, event.Model)
	switch price, known := budget.Prices[name]; {
	case l.needs.ReportsCost, used.Priced && used.Tokens() > 0:
		// OpenCode prices each request where it can, and its sub-agents may use other models.
	case known:
		used.USD = (float64(used.Input)*price.Input + float64(used.Cached)*price.Cached + float64(used.Output)*price.Output) / 1e6
		used.Priced = true
	case budget.IssueUSD > 0 || budget.DayUSD > 0:
		return used, model.Park(model.OverBudget, fmt.Sprintf("a dollar limit is set, but budget.prices has no price for the model %q", name))
	}
	return used, nil
}

// keepReserve fails once only the person's share of a subscription is left.
func (l *live) keepReserve(quota model.Quota) error {
	reserve := l.role.cell.Workflow.Budget.QuotaReserve
	if reserve == 0 || quota.Used < 1-reserve || !quota.ResetsAt.After(time.Now()) {
		return nil
	}
	return &model.Fault{
		Cause: model.CauseQuota, Agent: l.role.kind, ResetsAt: quota.ResetsAt,
		Message: fmt.Sprintf("%.0f%% of the subscription's window is used, and budget.quota_reserve leaves you %.0f%%", 100*quota.Used, 100*reserve),
	}
}

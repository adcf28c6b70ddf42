package runner

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/sandbox"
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

// RequireAgent says why an agent cannot run under a workflow, if it cannot. key is its place in the file.
func RequireAgent(wf *workflow.Workflow, host agent.Host, key, name, command, modelName string) error {
	kind, known := kinds.Lookup(name)
	if !known {
		return model.Errorf(model.CodeInvalid, "there is no agent of kind %q; use one of %s", name, strings.Join(workflow.AgentKinds(), ", "))
	}
	if command == "" {
		return &model.Error{Code: model.CodeAgentMissing, Path: key + ".command", Message: "an agent of kind " + name + " needs " + key + ".command in WORKFLOW.md"}
	}
	if err := sandbox.RequireProgram(key+".command", command); err != nil {
		return err
	}
	budget, needs := wf.Budget, kind.Needs(host)
	if budget.IssueUSD == 0 && budget.DayUSD == 0 || needs.ReportsCost {
		return nil
	}
	limit := "budget.day_usd"
	if budget.IssueUSD > 0 {
		limit = "budget.issue_usd"
	}
	var why string
	modelName = cmp.Or(modelName, needs.Model)
	switch _, priced := budget.Prices[modelName]; {
	case !needs.ReportsTokens:
		why = "reports neither cost nor tokens; remove the limit, and bound it with agent.timeout_ms and agent.max_runs"
	case modelName == "":
		why = "reports no cost; set " + key + ".model and give its price in budget.prices"
	case !priced:
		why = fmt.Sprintf("reports no cost, and budget.prices has no entry for %q; add one", modelName)
	default:
		return nil
	}
	return &model.Error{Code: workflow.CodeValidation, Path: limit, Message: limit + " cannot be measured: " + name + " " + why}
}

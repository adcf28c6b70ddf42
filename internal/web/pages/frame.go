package pages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"podium/internal/control"
	"podium/internal/plan"
	"podium/internal/words"
)

type tab struct{ path, name string }

// tabs are in the order of their keys, from 1.
var tabs = [...]tab{{"/", "Report"}, {"/board", "Board"}, {"/graph", "Graph"}, {"/channels", "Channels"}, {"/activity", "Activity"}}

// alert is something that is wrong with the project as a whole.
type alert struct {
	words.Text
	// action names a button that calls route, if there is one.
	action, route string
}

func alertsOf(r *request) (alerts []alert) {
	status := r.view.Status
	if status.WorkflowError != "" {
		alerts = append(alerts, alert{Text: words.Bad("The workflow file cannot be used: " + status.WorkflowError)})
	}
	for _, hold := range status.Holds {
		held := alert{Text: words.Bad(sentence(hold.Why) + ".")}
		if !hold.Until.IsZero() && !status.Paused {
			held.action, held.route = "Try now", "/api/v1/resume"
		}
		alerts = append(alerts, held)
	}
	if tracker := status.Tracker; tracker != nil && tracker.Failure != nil {
		alerts = append(alerts, alert{words.Bad("The last read of the tracker failed: " + tracker.Failure.Message), "Read it now", "/api/v1/refresh"})
	}
	if room := status.Budget.RoomAt; !room.IsZero() {
		alerts = append(alerts, alert{Text: words.Warn("The day's budget is spent, so no run starts until " + plan.Clock(room, r.view.Now) + ". Activity has a form to raise it.")})
	}
	if len(status.RestartDue) > 0 {
		alerts = append(alerts, alert{Text: words.Warn("Restart Podium to apply the change to " + strings.Join(status.RestartDue, ", ") + ".")})
	}
	return alerts
}

// gauge is how much of something limited is used.
type gauge struct {
	name, figure string
	// used is a fraction.
	used float64
}

func (g gauge) tone() words.Tone {
	switch {
	case g.used >= 1:
		return words.Failure
	case g.used >= 0.8:
		return words.Warning
	}
	return ""
}

func gaugesOf(status *control.Status) (gauges []gauge) {
	budget := status.Budget
	if used, limit := budget.DayTokens, budget.DayTokensLimit; used != nil && limit != nil {
		gauges = append(gauges, gauge{"Tokens", compact(*used) + " of " + compact(*limit), float64(*used) / float64(*limit)})
	}
	if used, limit := budget.DayUSD, budget.DayUSDLimit; used != nil && limit != nil {
		gauges = append(gauges, gauge{"Cost", words.Dollars(*used) + " of " + words.Dollars(*limit), *used / *limit})
	}
	for _, kind := range slices.Sorted(maps.Keys(status.Quotas)) {
		quota := status.Quotas[kind]
		gauges = append(gauges, gauge{sentence(kind) + " quota", fmt.Sprintf("%.0f%%, resets %s", 100*quota.Used, clock(quota.ResetsAt)), quota.Used})
	}
	if status.Tracker != nil {
		for _, quota := range status.Tracker.Quotas {
			gauges = append(gauges, gauge{"Tracker " + quota.Name, humanize.Comma(quota.Left) + " left", 1 - float64(quota.Left)/float64(max(1, quota.Limit))})
		}
	}
	return gauges
}

func schedulerState(status *control.Status) words.Text {
	switch {
	case status.Scheduler == nil:
		return words.Dim("Not running")
	case status.Paused:
		return words.Warn("Paused")
	case !status.PausesAt.IsZero():
		return words.Good("Running until " + clock(status.PausesAt))
	}
	return words.Good("Running")
}

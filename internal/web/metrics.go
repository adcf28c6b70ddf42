package web

import (
	"fmt"
	"net/http"
	"runtime"

	"podium/internal/model"
)

// serveMetrics prints the text format itself: linking Prometheus's client would add most of a millisecond to every command.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	var st *state
	view, err := s.desk.View()
	if err == nil {
		st, err = s.stateOf(view)
	}
	if err != nil {
		refuse(w, r, http.StatusInternalServerError, model.CodeInternal, err.Error())
		return
	}
	var text []byte
	family := func(name, kind, help string) (sample func(label string, value float64)) {
		text = fmt.Appendf(text, "# HELP podium_%s %s\n# TYPE podium_%[1]s %[3]s\n", name, help, kind)
		return func(label string, value float64) { text = fmt.Appendf(text, "podium_%s%s %g\n", name, label, value) }
	}
	flag := map[bool]float64{true: 1}
	status, budget := view.Status, view.Status.Budget

	family("scheduler_up", "gauge", "Whether a scheduler is running.")("", flag[view.Pid != 0])
	family("paused", "gauge", "Whether dispatch is paused.")("", flag[status.Paused])
	family("holds", "gauge", "Holds on dispatch.")("", float64(len(status.Holds)))
	family("goroutines", "gauge", "Goroutines of this process.")("", float64(runtime.NumGoroutine()))
	family("runs", "gauge", "Live runs.")("", float64(len(status.Running)))
	issues := family("issues", "gauge", "Open issues, by state.")
	for _, state := range model.States() {
		if !state.Closed() {
			issues(fmt.Sprintf("{state=%q}", state), float64(status.Counts[state]))
		}
	}
	tokens := family("tokens_total", "counter", "Tokens used since the scheduler started.")
	tokens(`{direction="input"}`, float64(st.Totals.Input))
	tokens(`{direction="output"}`, float64(st.Totals.Output))
	family("run_seconds_total", "counter", "Time in runs since the scheduler started.")("", st.Totals.Seconds)
	// A figure that no agent reported, and a limit that is none, have no sample.
	for _, figure := range []struct {
		name, help string
		tokens     *int64
		dollars    *float64
	}{{"day", "in the last 24 hours.", budget.DayTokens, budget.DayUSD}, {"day_limit", "allowed in any 24 hours.", budget.DayTokensLimit, budget.DayUSDLimit}} {
		if figure.tokens != nil {
			family(figure.name+"_tokens", "gauge", "Tokens "+figure.help)("", float64(*figure.tokens))
		}
		if figure.dollars != nil {
			family(figure.name+"_dollars", "gauge", "Dollars "+figure.help)("", *figure.dollars)
		}
	}
	if tracker := status.Tracker; tracker != nil {
		family("tracker_up", "gauge", "Whether the last read of the tracker succeeded.")("", flag[tracker.Failure == nil && !tracker.ReadAt.IsZero()])
		family("tracker_unsent_writes", "gauge", "Writes that have yet to reach the tracker.")("", float64(tracker.Unsent))
		left := family("tracker_quota_left", "gauge", "What is left of the tracker's hourly quotas.")
		for _, quota := range tracker.Quotas {
			left(fmt.Sprintf("{quota=%q}", model.KeyOf(quota.Name)), float64(quota.Left))
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(text)
}

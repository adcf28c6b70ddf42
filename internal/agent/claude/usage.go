package claude

import (
	"cmp"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

// subscriberInterval spaces out requests for totals under a subscription, where
// each may ask the provider about its limits too.
const subscriberInterval = 30 * time.Second

var usageRequest = controlRequest{Subtype: "get_usage", SkipBehaviors: true}

// usage follows what the process spends. The stream announces the main agent's
// tokens at once. Cost, sub-agents and requests that were not streamed show
// only in the totals, which come with each result and whenever they are asked for.
type usage struct {
	meter agent.Meter
	model string
	// inherited is what the totals held when the process started.
	inherited model.Usage
	// request is what the stream has announced of the request in flight.
	request model.Usage
	// results sums the results' own figures, for an agent that states no totals.
	results model.Usage

	// asking says that a request for totals is out, and again that it is already stale.
	asking, again bool
	// unsupported says that the agent refuses such requests; otherwise the next is due at notBefore.
	unsupported bool
	notBefore   time.Time
}

func (t tokens) usage() model.Usage {
	return model.Usage{Input: t.Input + t.CacheWrite, Cached: t.CacheRead, Output: t.Output, Counted: true}
}

func (t totals) usage() model.Usage {
	var sum model.Usage
	for _, m := range t.Models {
		sum = sum.Add(tokens(m).usage())
	}
	if t.USD != nil {
		sum.USD, sum.Priced = *t.USD, true
	}
	return sum
}

func (s *session) handleStream(line *incoming) {
	u := &s.usage
	switch line.Event.Type {
	case "message_start":
		s.returnLogin()
		u.model, u.request = cmp.Or(line.Event.Message.Model, u.model), model.Usage{}
		s.countRequest(line.Event.Message.Usage)
	case "message_delta":
		s.countRequest(line.Event.Usage)
	case "message_stop":
		s.askForTotals()
	}
	s.report.Alive()
}

// countRequest takes figures that are cumulative for the request in flight.
func (s *session) countRequest(figures tokens) {
	u := &s.usage
	increase := agent.Excess(figures.usage(), u.request)
	u.request = u.request.Add(increase)
	s.report.Used(u.meter.Request(increase), u.model)
}

func (s *session) countTotals(stated totals) {
	u := &s.usage
	s.report.Used(u.meter.Total(agent.Excess(stated.usage(), u.inherited)), u.model)
}

func (s *session) countResult(r *result) {
	u := &s.usage
	u.results = u.results.Add(r.TurnUsage.usage())
	s.countTotals(totals{USD: r.TotalUSD, Models: r.Models})
	s.report.Used(u.meter.Total(u.results), u.model)
	u.meter.Settle()
}

// askForTotals lets a budget see cost and sub-agents before the turn ends.
func (s *session) askForTotals() {
	u := &s.usage
	if u.unsupported || time.Now().Before(u.notBefore) {
		return
	}
	if u.again = u.asking; u.asking {
		return
	}
	u.asking = true
	s.request(usageRequest, func(a answer, err error) {
		u.asking, u.unsupported = false, err != nil
		if a.Subscribed {
			u.notBefore = time.Now().Add(subscriberInterval)
		}
		s.countTotals(a.Session)
		if u.again {
			s.askForTotals()
		}
	})
}

package agent

import "podium/internal/model"

// Meter turns two accounts of the same spending into increases that count each
// token once. Agents announce requests early but miss some, and state totals
// that are complete but late, so at any moment the larger account is the truer.
type Meter struct {
	announced model.Usage
	reported  model.Usage
}

// Request takes the usage of one model request, or of part of one.
func (m *Meter) Request(usage model.Usage) model.Usage {
	m.announced = m.announced.Add(Excess(usage, model.Usage{}))
	return m.Total(m.announced)
}

// Total takes all that was spent since the meter was made. A stale total is harmless.
func (m *Meter) Total(total model.Usage) model.Usage {
	increase := Excess(total, m.reported)
	m.reported = m.reported.Add(increase)
	return increase
}

// Settle says that no request is in flight, so the next one is in no total yet.
func (m *Meter) Settle() { m.announced = m.reported }

// Excess is how far each figure of usage is above that of base.
func Excess(usage, base model.Usage) model.Usage {
	// Sums of dollars differ in their last bits by the order in which they were added.
	const rounding = 1e-12
	usage.Input = max(usage.Input-base.Input, 0)
	usage.Cached = max(usage.Cached-base.Cached, 0)
	usage.Output = max(usage.Output-base.Output, 0)
	if usage.USD -= base.USD; usage.USD < rounding {
		usage.USD = 0
	}
	return usage
}

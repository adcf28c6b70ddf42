package model

import "time"

// Usage is what model requests consumed.
type Usage struct {
	// Input counts cache writes but not cache reads.
	Input int64 `json:"input,omitempty"`
	// Cached counts cache reads. They cost little, so budgets leave them out.
	Cached int64   `json:"cached,omitempty"`
	Output int64   `json:"output,omitempty"`
	USD    float64 `json:"usd,omitempty"`
	// Counted and Priced say whether any tokens, and any cost, were ever
	// reported. Without them a zero means "unknown".
	Counted bool `json:"counted,omitempty"`
	Priced  bool `json:"priced,omitempty"`
}

// Tokens is the figure that budgets limit.
func (u Usage) Tokens() int64 { return u.Input + u.Output }

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:   u.Input + v.Input,
		Cached:  u.Cached + v.Cached,
		Output:  u.Output + v.Output,
		USD:     u.USD + v.USD,
		Counted: u.Counted || v.Counted,
		Priced:  u.Priced || v.Priced,
	}
}

// Quota is how full a subscription's window is.
type Quota struct {
	// Used is a fraction from 0 to 1.
	Used     float64   `json:"used"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

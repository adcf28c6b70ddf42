package hosted

import (
	"slices"
	"time"
)

// Armed is a fault that has been injected.
type Armed struct {
	front *Front
	fault Fault
	hits  int
	waits map[string]time.Time // when each limited token may come back
}

// Inject arms a fault. A request is struck by one fault at most: the earliest injected that matches it.
func (f *Front) Inject(fault Fault) *Armed {
	armed := &Armed{front: f, fault: fault, waits: map[string]time.Time{}}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.armed = append(f.armed, armed)
	return armed
}

// Hits counts the requests that the fault has struck.
func (a *Armed) Hits() int {
	a.front.mu.Lock()
	defer a.front.mu.Unlock()
	return a.hits
}

// Lift ends the fault, and any wait that it started.
func (a *Armed) Lift() {
	a.front.mu.Lock()
	defer a.front.mu.Unlock()
	a.front.armed = slices.DeleteFunc(a.front.armed, func(other *Armed) bool { return other == a })
}

// strike picks the fault for a request, or the zero one, and says when a limited client may come back.
func (f *Front) strike(call *Request) (Fault, time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.armed {
		if until, ok := a.waits[call.Token]; ok && call.At.Before(until) && a.fault.scope(*call) {
			call.Early = true
			return a.fault, until
		}
	}
	for _, a := range f.armed {
		if spent := a.fault.times > 0 && a.hits >= a.fault.times; spent || !matchesAll(a.fault.matchers, *call) {
			continue
		}
		a.hits++
		until := call.At.Add(a.fault.wait)
		if a.fault.wait > 0 {
			a.waits[call.Token] = until
		}
		return a.fault, until
	}
	return Fault{}, time.Time{}
}

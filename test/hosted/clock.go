package hosted

import "time"

// Now is the server's time, which stamps records, quotas, waits and the Date header.
func (f *Front) Now() time.Time {
	f.mu.Lock()
	clock, ahead := f.clock, f.ahead
	f.mu.Unlock()
	return clock().Add(ahead)
}

// SetClock replaces the real clock.
func (f *Front) SetClock(now func() time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clock = now
}

// Advance puts the server's time ahead of its clock by d more. A negative d puts it back.
func (f *Front) Advance(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ahead += d
}

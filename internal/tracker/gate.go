package tracker

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"podium/internal/model"
)

const (
	// maxAtOnce and the pace of writes keep well within GitHub's secondary limits.
	maxAtOnce  = 4
	writeBurst = 15
	// maxCoolDown bounds a wait, whatever a header says.
	maxCoolDown = time.Hour
)

// Gate is what all requests with one credential share: its cool-down, its quotas and its pace.
type Gate struct {
	slots  chan struct{}
	writes *rate.Limiter

	mu      sync.Mutex
	until   time.Time
	strikes int
	// ahead is how far the tracker's clock is before ours.
	ahead  time.Duration
	quotas map[string]model.RateLimit
}

// NewGate returns a gate that is shut until a time, which may be past.
func NewGate(until time.Time) *Gate {
	return &Gate{slots: make(chan struct{}, maxAtOnce), writes: rate.NewLimiter(1, writeBurst), until: until, quotas: map[string]model.RateLimit{}}
}

// Reading is what one response says of the vendor's limits.
type Reading struct {
	Quotas []model.RateLimit
	// Limited says that the request was refused for a limit. Wait is then the
	// vendor's own figure, or else Guess is the first wait, which doubles each time.
	Limited     bool
	Wait, Guess time.Duration
}

func (g *Gate) enter(ctx context.Context, writes bool) (leave func(), err error) {
	if writes && g.CoolUntil().IsZero() {
		if err := g.writes.Wait(ctx); err != nil {
			return nil, err
		}
	}
	select {
	case g.slots <- struct{}{}:
		return func() { <-g.slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// note returns the end of the cool-down that a response starts, or zero.
func (g *Gate) note(response *Response, reading Reading) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ahead = -response.Until(time.Now())
	for _, quota := range reading.Quotas {
		if quota.Limit > 0 {
			g.quotas[quota.Name] = quota
		}
	}
	if !reading.Limited {
		g.strikes = 0
		return time.Time{}
	}
	wait := min(max(cmp.Or(reading.Wait, reading.Guess<<min(g.strikes, 6)), time.Second), maxCoolDown)
	if until := time.Now().Add(wait); until.After(g.until) {
		g.until = until
	}
	g.strikes++
	return g.until
}

// CoolUntil is when requests may be sent again, or zero if they may now.
func (g *Gate) CoolUntil() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().Before(g.until) {
		return g.until
	}
	return time.Time{}
}

// Now is the time on the tracker's clock, to a second or so.
func (g *Gate) Now() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Add(g.ahead)
}

// Quotas are the allowances as the tracker last reported them.
func (g *Gate) Quotas() []model.RateLimit {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.quotas), func(a, b model.RateLimit) int { return cmp.Compare(a.Name, b.Name) })
}

// Number reads a header that holds one, or returns 0.
func (r *Response) Number(header string) int64 {
	n, _ := strconv.ParseInt(r.Header.Get(header), 10, 64)
	return n
}

// Until is how long it is to a time on the tracker's clock, which may differ from ours.
func (r *Response) Until(moment time.Time) time.Duration {
	if now, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		return moment.Sub(now)
	}
	return time.Until(moment)
}

// RetryAfter is the wait that the response asks for, or 0.
func (r *Response) RetryAfter() time.Duration {
	if moment, err := http.ParseTime(r.Header.Get("Retry-After")); err == nil {
		return r.Until(moment)
	}
	return time.Duration(min(r.Number("Retry-After"), int64(maxCoolDown.Seconds()))) * time.Second
}

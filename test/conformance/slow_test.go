//go:build slow

package conformance

// slow chooses the subjects: each takes seconds to start, so `make test` leaves them to `make test-agents`.
const slow = true

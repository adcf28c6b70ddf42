package agent

// Signal is a channel that is closed when something has happened. Those who
// raise it must share a lock; anyone may wait on it.
type Signal chan struct{}

// Raise closes the channel, unless it is closed already.
func (s Signal) Raise() {
	if !s.Raised() {
		close(s)
	}
}

// Raised reports whether the channel is closed.
func (s Signal) Raised() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}

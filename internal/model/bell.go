package model

// Bell tells its one listener to look again. Rings that come before it does count as one.
type Bell chan struct{}

// NewBell returns one that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

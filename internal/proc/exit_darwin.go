package proc

import "time"

// AwaitEnd does not wait here.
func AwaitEnd(int, time.Duration) {}

// awaitExit leaves the waiting to Wait.
func awaitExit(int) {}

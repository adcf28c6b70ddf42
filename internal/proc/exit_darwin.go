package proc

// awaitExit leaves the waiting to Wait.
func awaitExit(int) {}

package proc

// ShedStartup does nothing here.
func ShedStartup() {}

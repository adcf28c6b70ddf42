package proc

// ShedProgram does nothing here.
func ShedProgram() {}

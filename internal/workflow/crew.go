package workflow

import "podium/internal/agent"

// readCrew returns the settings of omx or omc, and the command if binary_path gives one.
func readCrew(_ string, s *section) (options agent.CrewOptions, command string) {
	return options, s.get("binary_path").verbatim()
}

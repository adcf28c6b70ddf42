package words

import "podium/internal/model"

// TeamPhase names a phase in plain words.
func TeamPhase(phase model.TeamPhase) string {
	return map[model.TeamPhase]string{
		model.TeamPlan: "Plan", model.TeamPRD: "Requirements", model.TeamExec: "Execute", model.TeamVerify: "Verify", model.TeamFix: "Fix",
		model.TeamComplete: "Complete", model.TeamFailed: "Needs you", model.TeamCancelled: "Cancelled",
	}[phase]
}

// Task words the status of a team's task, or of a rival try.
func Task(status model.TaskStatus, rival bool) Text {
	switch {
	case status == model.TaskCompleted:
		return Good("Completed")
	case status == model.TaskFailed:
		return Bad("Failed")
	case status == model.TaskInProgress:
		return Bold("In progress")
	case status == model.TaskCancelled && rival:
		return Dim("Not chosen")
	case status == model.TaskCancelled:
		return Dim("Cancelled")
	}
	return Dim("Pending")
}

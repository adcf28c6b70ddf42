package crew

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"podium/internal/agent"
)

// toolTask is the name under which a task shows among the agent's tool calls.
const toolTask = "task"

type status string

// The statuses that mean something here. A task may also be pending or blocked.
const (
	inProgress status = "in_progress"
	completed  status = "completed"
	failed     status = "failed"
)

type teamTask struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Status  status `json:"status"`
	Owner   string `json:"owner"`
	Result  string `json:"result"`
	Error   string `json:"error"`
}

func (t teamTask) ended() bool { return t.Status == completed || t.Status == failed }

func (t teamTask) takenUp() bool { return t.Status == inProgress || t.ended() }

func (t teamTask) label() string {
	return fmt.Sprintf("task %s (%s)", t.ID, cmp.Or(t.Owner, "no worker"))
}

// standing says how far the task is, with its worker's last word on it.
func (t teamTask) standing() string {
	text := t.label() + " " + strings.ReplaceAll(string(t.Status), "_", " ")
	if word := strings.TrimSpace(cmp.Or(t.Error, t.Result)); word != "" {
		text += ": " + word
	}
	return text
}

type taskList []teamTask

// parseTasks reads the output of `team api list-tasks`, in which warnings may
// surround the answer. It is strict: a task that was passed over would count as done.
func parseTasks(output string) (taskList, error) {
	for line := range strings.Lines(output) {
		var envelope struct {
			OK   *bool `json:"ok"`
			Data struct {
				Tasks taskList `json:"tasks"`
			} `json:"data"`
			Error struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		switch err := json.Unmarshal([]byte(line), &envelope); {
		case err != nil || envelope.OK == nil:
		case !*envelope.OK:
			return nil, errors.New(cmp.Or(envelope.Error.Message, "it gave no reason"))
		case len(envelope.Data.Tasks) == 0:
			// This is also the answer for a team that does not exist.
			return nil, errors.New("the team has no tasks")
		default:
			return envelope.Data.Tasks, nil
		}
	}
	return nil, fmt.Errorf("its answer cannot be read: %s", excerpt(output))
}

func (l taskList) any(s status) bool {
	return slices.ContainsFunc(l, func(t teamTask) bool { return t.Status == s })
}

func (l taskList) takenUp() bool { return slices.ContainsFunc(l, teamTask.takenUp) }

func (l taskList) unfinished() taskList {
	return slices.DeleteFunc(slices.Clone(l), func(t teamTask) bool { return t.Status == completed })
}

func (l taskList) String() string {
	lines := make([]string, len(l))
	for i, t := range l {
		lines[i] = t.standing()
	}
	return strings.Join(lines, "\n")
}

// summary is the team's last word.
func (l taskList) summary() string {
	var results []string
	for _, t := range l {
		if result := strings.TrimSpace(t.Result); result != "" {
			results = append(results, result)
		}
	}
	return strings.Join(results, "\n\n")
}

// update takes in a later list and reports what has changed. A task that is
// missing from it stays as it was: the programs leave out one that they cannot read.
func (l *taskList) update(later taskList, report *agent.Reporter) (changed bool) {
	for _, t := range later {
		i := slices.IndexFunc(*l, func(known teamTask) bool { return known.ID == t.ID })
		if i < 0 {
			i, *l = len(*l), append(*l, teamTask{})
		}
		before := (*l)[i]
		if (*l)[i] = t; t.Status == before.Status {
			continue
		}
		changed = true
		// A tool call tells the run that the model answers, which a waiting task does not show.
		if t.takenUp() {
			report.StartTool(t.ID, toolTask, t.label()+": "+t.Subject)
		}
		if t.Status != inProgress {
			report.FinishTool(t.ID)
		}
		if t.ended() {
			report.Said(t.standing())
		}
	}
	return changed
}

package team

import (
	"cmp"
	"slices"
)

// Row is a task in an outline. Its Depth is the length of the longest chain of tasks that it waits for.
type Row struct {
	Task  *Task
	Depth int
}

// Outline orders tasks so that each comes after those that it waits for.
func Outline(tasks []*Task) []Row {
	named, depths := map[string]*Task{}, map[*Task]int{}
	for _, task := range tasks {
		named[task.Identifier] = task
	}
	var depthOf func(*Task) int
	depthOf = func(task *Task) int {
		if _, known := depths[task]; !known {
			depths[task] = 0
			for _, name := range task.BlockedBy {
				if blocker := named[name]; blocker != nil {
					depths[task] = max(depths[task], depthOf(blocker)+1)
				}
			}
		}
		return depths[task]
	}
	rows := make([]Row, len(tasks))
	for i, task := range tasks {
		rows[i] = Row{task, depthOf(task)}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Depth, b.Depth) })
	return rows
}

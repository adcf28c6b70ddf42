package main

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// agentsAtOnce is also Podium's default, so its workflow does not set it.
const agentsAtOnce = 10

// orchestrator is Podium or a peer.
type orchestrator interface {
	resident
	// open sets up a project that drives the fake agent, and starts nothing.
	open(context.Context, *scratch, backlog) (project, error)
}

// backlog is what a project holds before it is timed.
type backlog struct {
	waiting  []task
	finished int
}

// slots lets every waiting issue run at once.
func (b backlog) slots() int { return max(agentsAtOnce, len(b.waiting)) }

// project is one orchestrator's use of a scratch repository.
type project interface {
	// drain is timed from the orchestrator's launch until the waiting issues are all handed to review.
	drain(context.Context) (time.Duration, error)
	// serve starts the orchestrator and leaves it running.
	serve(context.Context) (*daemon, error)
	// work files an issue and waits until it is handed to review. It returns the moment just before the filing.
	work(context.Context, task) (filed time.Time, err error)
	// delivered returns the content of each task's file. It fails unless every one is in review with its file.
	delivered(context.Context, []task) ([]string, error)
}

// task is an issue that asks the fake agent for the file of this name.
type task string

func newTasks(count int) []task {
	tasks := make([]task, count)
	for i := range tasks {
		tasks[i] = task(fmt.Sprintf("task-%d.txt", i+1))
	}
	return tasks
}

// ordered gives the fake agent an order, such as "hold", with each task.
func ordered(tasks []task, order string) []task {
	for i := range tasks {
		tasks[i] += task(" " + order)
	}
	return tasks
}

// title is also the whole prompt.
func (t task) title() string { return "Create " + string(t) }

// verify proves that the agent did every task, and returns when each one's turn reached it.
func verify(ctx context.Context, p project, tasks []task) ([]time.Time, error) {
	contents, err := p.delivered(ctx, tasks)
	if err != nil {
		return nil, fmt.Errorf("the work was not done: %w", err)
	}
	arrivals := make([]time.Time, len(tasks))
	for i, t := range tasks {
		if arrivals[i], err = parseStamp(contents[i]); err != nil {
			return nil, fmt.Errorf("%s is not what the agent wrote: %w", t, err)
		}
	}
	return arrivals, nil
}

// parseStamp reads what the fake agent writes into a task's file.
func parseStamp(text string) (time.Time, error) {
	nanoseconds, err := strconv.ParseInt(text, 10, 64)
	return time.Unix(0, nanoseconds), err
}

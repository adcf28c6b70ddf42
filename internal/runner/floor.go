package runner

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"podium/internal/model"
	"podium/internal/proc"
)

// Floor is the runs that one host is carrying out.
type Floor struct {
	Host *proc.Host
	// Changed is called after each run has ended.
	Changed func()

	mu      sync.Mutex
	live    map[int64]*liveRun
	closed  bool
	running sync.WaitGroup
	// settling fires once no run has started for a while.
	settling *time.Timer
}

type liveRun struct {
	job    *Job
	cancel context.CancelCauseFunc
	// rungFor is the last message that the run was told of.
	rungFor int64
}

// Start carries out some jobs together. It reports false, and does nothing, if the first is live already or the floor is closed.
func (f *Floor) Start(jobs []*Job, carryOut func(context.Context)) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.live[jobs[0].Run.ID] != nil {
		return false
	}
	if f.live == nil {
		f.live = map[int64]*liveRun{}
	}
	if f.settling == nil {
		f.settling = time.AfterFunc(settleTime, f.settle)
	}
	f.settling.Reset(settleTime)
	ctx, cancel := context.WithCancelCause(context.Background())
	for _, job := range jobs {
		f.live[job.Run.ID] = &liveRun{job: job, cancel: cancel, rungFor: job.Issue.InboxLast}
	}
	f.running.Go(func() {
		defer f.Changed()
		defer cancel(nil)
		carryOut(ctx)
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, job := range jobs {
			delete(f.live, job.Run.ID)
		}
	})
	return true
}

const settleTime = 3 * time.Second

// settle gives back the memory that starting took, while the agents have their long turns.
func (f *Floor) settle() {
	if f.Count() > 0 {
		runtime.GC() // Each collection halves the stacks that have grown, and it takes two to empty the pools.
		debug.FreeOSMemory()
		proc.ShedProgram()
	}
}

// Beside does something that is no run, and that Wait also waits for.
func (f *Floor) Beside(work func()) { f.running.Go(work) }

// Count is the number of live runs.
func (f *Floor) Count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.live)
}

// Has reports whether a run is live here.
func (f *Floor) Has(run int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.live[run] != nil
}

// Stop ends a run with an outcome, and reports whether it is here.
func (f *Floor) Stop(run int64, outcome *model.Outcome) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.live[run] != nil {
		f.live[run].cancel(outcome)
	}
	return f.live[run] != nil
}

// Ring tells each run of new messages. last gives the number of a job's last one.
func (f *Floor) Ring(last func(*Job) int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range f.live {
		if seq := last(run.job); seq > run.rungFor {
			run.rungFor = seq
			run.job.Rung.Ring()
		}
	}
}

// StopAll ends every run with an outcome. It does not wait.
func (f *Floor) StopAll(outcome *model.Outcome) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range f.live {
		run.cancel(outcome)
	}
}

// Close is StopAll and Wait, and takes no more runs.
func (f *Floor) Close(outcome *model.Outcome, beat func()) {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.StopAll(outcome)
	f.Wait(beat)
}

// Wait returns when every run has saved its work and ended. Meanwhile it calls beat now and then.
func (f *Floor) Wait(beat func()) {
	ended := make(chan struct{})
	go func() {
		f.running.Wait()
		close(ended)
	}()
	for {
		select {
		case <-ended:
			return
		case <-time.After(proc.BeatInterval):
			beat()
		}
	}
}

// MemoryInterval is how often GuardMemory is due while there are runs.
const MemoryInterval = time.Second

// GuardMemory stops the runs that are past agent.max_memory.
func (f *Floor) GuardMemory(limitOf func(total uint64) uint64) {
	total, available := proc.HostMemory()
	limit := limitOf(total)
	// No run can use more than the whole host does, which spares a look at every process.
	if limit == 0 || total-available <= limit {
		return
	}
	footprint := f.Host.Footprint()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range f.live {
		if used, exceeds := footprint.Exceeds(run.job.Group, limit); exceeds {
			run.cancel(&model.Outcome{
				Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseIssue},
				Detail: fmt.Sprintf("the run used %s of memory, and agent.max_memory allows %s", humanize.IBytes(used), humanize.IBytes(limit)),
			})
		}
	}
}

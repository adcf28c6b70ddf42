package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

const (
	panesPerWindow = 6
	// mendInterval is how often a session is searched for panes that were killed.
	mendInterval = 2 * time.Second
)

// RequireMode refuses a worker mode that cannot work on this machine.
func RequireMode(mode model.WorkerMode) error {
	if mode != model.InTmux {
		return nil
	}
	if _, err := exec.LookPath("tmux"); err != nil {
		return &model.Error{Code: model.CodeInvalid, Path: "team.worker_mode", Message: "the worker mode tmux needs tmux, which is not on PATH; install it, or use the mode goroutine"}
	}
	return nil
}

func hasPanes(leader *model.Issue, settings workflow.Team) bool {
	return !leader.Team.Rivals && leader.State.Active() && settings.Of(leader.Team).WorkerMode == model.InTmux
}

// paneFolder holds the socket of a tmux server that is one team's alone, and the files that its panes show.
// It is short, because the path of a socket is limited.
func paneFolder(p *project.Project, leader *model.Issue) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("podium-%s-team%d", model.Short(p.ID()), leader.ID))
}

func attachCommand(p *project.Project, leader *model.Issue) string {
	return "tmux -S " + filepath.Join(paneFolder(p, leader), "tmux") + " attach"
}

// Panes keeps a tmux session for each team that wants one. A pane shows a worker and does not
// host it, so that killing one stops no agent, and agents are started in one way alone.
type Panes struct {
	Project *project.Project
	Log     *slog.Logger
	// Confine gives tmux's sandbox. On most kernels an agent can reach its socket, and must gain nothing by that.
	Confine func(program string, writable ...string) *proc.Policy
	// Describe puts an event into words, or none.
	Describe func(*model.Event) string

	stops   map[int64]context.CancelFunc
	running sync.WaitGroup
	// one is held by a team's session, so that the next one waits until it is gone.
	one sync.Map
}

// Show starts and ends sessions, so that there is one for each of these teams that has panes. It does not wait.
func (ps *Panes) Show(ctx context.Context, leaders []*model.Issue, settings workflow.Team) {
	kept := map[int64]context.CancelFunc{}
	for _, leader := range leaders {
		if !hasPanes(leader, settings) {
			continue
		}
		if kept[leader.ID] = ps.stops[leader.ID]; kept[leader.ID] == nil {
			var own context.Context
			own, kept[leader.ID] = context.WithCancel(ctx)
			ps.running.Go(func() { ps.keep(own, leader, settings.Of(leader.Team).MaxWorkers) })
		}
	}
	for id, stop := range ps.stops {
		if kept[id] == nil {
			stop()
		}
	}
	ps.stops = kept
}

// Close removes every session.
func (ps *Panes) Close() {
	ps.Show(context.Background(), nil, workflow.Team{})
	ps.running.Wait()
}

func (ps *Panes) keep(ctx context.Context, leader *model.Issue, workers int) {
	turn, _ := ps.one.LoadOrStore(leader.ID, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	s := &session{Panes: ps, leader: leader, workers: workers, folder: paneFolder(ps.Project, leader), group: ps.Project.Host.NewGroup(), read: map[int64]int64{}}
	defer func() {
		s.group.Close()
		_ = os.RemoveAll(s.folder)
	}()
	if err := s.run(ctx); ctx.Err() == nil {
		ps.Log.Warn("cannot show its workers in tmux; they work all the same", leader.Attr(), "error", err)
	}
}

// session is one team's.
type session struct {
	*Panes
	leader  *model.Issue
	workers int
	folder  string
	root    *os.Root
	group   *proc.Group
	// read has the last event of each task that was shown.
	read map[int64]int64
}

func (s *session) run(ctx context.Context) (err error) {
	// Mkdir fails on a folder that somebody else has put in the way.
	if err := cmp.Or(os.RemoveAll(s.folder), os.Mkdir(s.folder, 0o700)); err != nil {
		return err
	}
	if s.root, err = os.OpenRoot(s.folder); err != nil {
		return err
	}
	defer s.root.Close()
	for n := 1; n <= s.workers; n++ {
		if err := s.print(model.WorkerName(n), "waiting for a task"); err != nil {
			return err
		}
	}
	if err := s.mend(ctx); err != nil {
		return err
	}
	s.Log.Info("to watch its workers: "+attachCommand(s.Project, s.leader), s.leader.Attr())
	mended := time.Now()
	return s.Project.Store.Until(ctx, func() (bool, error) {
		if time.Since(mended) > mendInterval {
			_, mended = s.mend(ctx), time.Now() // A server that is just going fails this; the next try starts another.
		}
		return false, s.catchUp(ctx)
	})
}

func (s *session) print(worker, text string) error {
	file, err := s.root.OpenFile(worker, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(model.Printable(text) + "\n")
	return errors.Join(err, file.Close())
}

// catchUp shows what is new of each task in the pane of its worker.
func (s *session) catchUp(ctx context.Context) error {
	tasks, err := store.Get(s.Project.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Members(s.leader) })
	for _, task := range tasks {
		after, begun := s.read[task.ID]
		if err != nil || task.Member.Worker == "" || !begun && task.LiveRun == 0 {
			continue
		}
		var lines []string
		if !begun {
			lines = append(lines, "\n== "+task.Identifier+" "+task.Title)
		}
		s.read[task.ID], err = s.Project.Store.Replay(ctx, task.ID, after, func(event *model.Event) error {
			if text := s.Describe(event); text != "" {
				lines = append(lines, event.At.Local().Format(time.TimeOnly)+" "+text)
			}
			return nil
		})
		if err == nil && len(lines) > 0 {
			err = s.print(task.Member.Worker, strings.Join(lines, "\n"))
		}
	}
	return err
}

func (s *session) tmux(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := s.group.Run(ctx, proc.Spec{
		Args: append([]string{"tmux", "-u", "-f", os.DevNull, "-S", filepath.Join(s.folder, "tmux")}, args...), Dir: s.folder, Linger: true,
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.folder, "SHELL=/bin/sh", "LC_ALL=C.UTF-8"}, Sandbox: s.Confine("tmux", s.folder, "/dev/ptmx", "/dev/pts"),
	}, nil, &out)
	return out.String(), err
}

// mend makes the panes that are missing, and with the first the session.
func (s *session) mend(ctx context.Context) error {
	// With no server there is no list.
	panes, _ := s.tmux(ctx, "list-panes", "-a", "-F", "<#{window_index}> <#{pane_title}>")
	for n := 1; n <= s.workers; n++ {
		worker, window := model.WorkerName(n), strconv.Itoa((n-1)/panesPerWindow)
		if strings.Contains(panes, "<"+worker+">") {
			continue
		}
		create := []string{"split-window", "-t", ":" + window}
		if panes == "" {
			create = []string{"new-session", "-d", "-x", "200", "-y", "50", "-s", s.leader.Team.Name, "-n", "workers"}
		} else if !strings.Contains(panes, "<"+window+">") {
			create = []string{"new-window", "-t", ":" + window, "-n", "workers"}
		}
		create = append(create, "tail", "-n", "1000", "-f", filepath.Join(s.folder, worker),
			";", "select-pane", "-T", worker, ";", "select-layout", "tiled", ";", "set", "-gw", "pane-border-status", "top")
		if _, err := s.tmux(ctx, create...); err != nil {
			return err
		}
		panes += "<" + window + ">"
	}
	return nil
}

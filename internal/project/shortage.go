package project

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/workflow"
)

// A disk or the memory is short below this many bytes, or below this share of a small one.
const (
	spareBytes = 512 << 20
	spareShare = 20 // a twentieth
)

// Shortage returns a hold if a disk that runs write to, or the memory, is nearly used up.
func (p *Project) Shortage(wf *workflow.Workflow) *model.Hold {
	for _, dir := range []string{p.WorkspaceRoot(wf), p.UserState, p.Dir} {
		var disk unix.Statfs_t
		for unix.Statfs(dir, &disk) != nil && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if free := disk.Bavail * uint64(disk.Bsize); isShort(free, disk.Blocks*uint64(disk.Bsize)) {
			return &model.Hold{Cause: model.CauseDisk, Message: fmt.Sprintf("%s free under %s; `podium worktree gc` may make room", humanize.IBytes(free), dir)}
		}
	}
	if total, available := proc.HostMemory(); isShort(available, total) {
		return &model.Hold{Cause: model.CauseMemory, Message: humanize.IBytes(available) + " available"}
	}
	return nil
}

func isShort(free, total uint64) bool { return free < min(spareBytes, total/spareShare) }

// ballastSize is room enough for the store to record how a night's runs ended.
const ballastSize = 4 << 20

func (p *Project) ballast() string { return filepath.Join(p.State, "ballast") }

// KeepBallast sets some disk aside, if it is not already.
func (p *Project) KeepBallast() error {
	if info, err := os.Stat(p.ballast()); err == nil && info.Size() == ballastSize {
		return nil
	}
	file, err := os.Create(p.ballast())
	if err != nil {
		return err
	}
	// Random bytes, because a file system may compress or skip zeros.
	_, err = io.CopyN(file, rand.Reader, ballastSize)
	return errors.Join(err, file.Close())
}

// DropBallast frees that disk, and reports whether there was any to free.
func (p *Project) DropBallast() bool { return os.Remove(p.ballast()) == nil }

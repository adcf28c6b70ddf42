package crew

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const (
	// folder is the team's, in the private home. Its programs cannot be in the
	// run's temporary folder, from which OMC starts none.
	folder    = ".podium-crew"
	briefFile = "brief.md"

	// task is all that the program is told. Given the message itself, it would cut that
	// into tasks at each "and" or list item, and it takes one only as an argument.
	task = "Carry out the brief in ~/" + folder + "/" + briefFile

	teamRules = `

You are one worker of a team, whose workers all have this brief and share one working folder. Do not undo another's edits.
Unless your task says which part is yours, worker-1 makes the change, and the others test and review it.
The result that you give when you complete your task is your summary. If you have asked a question, complete your task too.
A claim on a task lasts 15 minutes. If yours has expired, try to claim the task again.
`
)

var (
	//go:embed worker.sh
	workerScript []byte
	//go:embed tool.sh
	toolScript []byte
)

// writeFolder makes the team's folder anew, so that nothing that an earlier team left there is followed or run.
func (s *session) writeFolder(message string) error {
	root, err := os.OpenRoot(s.launch.Home)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(folder); err != nil {
		return err
	}
	write := func(name string, data []byte, mode os.FileMode) error {
		path := filepath.Join(folder, name)
		return errors.Join(root.MkdirAll(filepath.Dir(path), 0o700), root.WriteFile(path, data, mode))
	}
	err = errors.Join(write(briefFile, []byte(message+teamRules), 0o600), write("tools/"+s.kind.name, toolScript, 0o700))
	for _, w := range s.workers {
		err = errors.Join(err, write("workers/"+w.name, workerScript, 0o700))
	}
	if err != nil {
		return fmt.Errorf("preparing the team's folder: %w", err)
	}
	return nil
}

package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"podium/internal/agent"
	"podium/internal/workflow"
)

// skillFolders are where a project keeps skills. Of two with one name, the later counts.
var skillFolders = []string{".codex/skills", ".claude/skills", ".agent/skills"}

// CopySkills gives an agent the project's skills, in a folder of its private home. It leaves out
// those that the agent's workspace has in a folder where agents look by themselves.
func (p *Project) CopySkills(wf *workflow.Workflow, workspace, home, folder string) error {
	if wf.Path == "" {
		return nil // Any folder, the person's home too, can be a project that has no workflow.
	}
	// Roots, so that no link leads out of the project, or out of the home.
	own, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	defer own.Close()
	for _, from := range skillFolders {
		skills, _ := fs.Glob(own.FS(), from+"/*/SKILL.md")
		for _, skill := range skills {
			if _, err := os.Lstat(filepath.Join(workspace, skill)); err == nil && from != ".agent/skills" {
				continue
			}
			skill = filepath.Dir(skill)
			if err := copySkill(own, skill, home, filepath.Join(folder, filepath.Base(skill))); err != nil {
				return fmt.Errorf("cannot give the agent the skill %s: %w", skill, err)
			}
		}
	}
	return nil
}

func copySkill(project *os.Root, from, homeDir, to string) error {
	// A link could make a "skill" of the project's top, with its .env.
	if actual, err := filepath.EvalSymlinks(filepath.Join(project.Name(), from)); err != nil || filepath.Base(filepath.Dir(actual)) != "skills" {
		return err
	}
	home, err := os.OpenRoot(homeDir)
	if err != nil {
		return err
	}
	defer home.Close()
	return fs.WalkDir(project.FS(), from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := to + strings.TrimPrefix(path, from)
		data, err := agent.ReadFile(project, path)
		if err == nil {
			err = agent.WriteFile(home, name, data)
		}
		if info, _ := entry.Info(); err == nil && info != nil && info.Mode()&0o100 != 0 {
			err = home.Chmod(name, 0o700)
		}
		return err
	})
}

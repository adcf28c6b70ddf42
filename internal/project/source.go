package project

import (
	"cmp"
	"os"
	"path/filepath"

	"podium/internal/model"
	"podium/internal/workflow"
)

// SourceOf finds a project's workflow, and opens nothing.
func SourceOf(options Options) (src workflow.Source, err error) {
	src = workflow.Source{Profile: options.Profile, Environ: os.Environ()}
	if src.ProjectDir, err = locate(options); err == nil && options.Config != "" {
		src.File, err = filepath.Abs(options.Config)
	}
	return src, err
}

func locate(options Options) (string, error) {
	if options.Config != "" {
		if info, err := os.Stat(options.Config); err != nil {
			return "", model.Errorf(workflow.CodeMissingFile, "there is no workflow file at %s; check the path", options.Config)
		} else if info.IsDir() {
			return "", model.Errorf(workflow.CodeMissingFile, "there is no workflow file at %s, which is a folder; "+
				"give a project's with --project-dir, and one for Podium's state in PODIUM_HOME", options.Config)
		}
		options.Dir = cmp.Or(options.Dir, filepath.Dir(options.Config))
	}
	dir, err := filepath.Abs(cmp.Or(options.Dir, "."))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", model.Errorf(model.CodeNotFound, "there is no project folder at %s; check --project-dir", cmp.Or(options.Dir, "."))
	}
	if options.Dir != "" {
		return dir, nil
	}
	for candidate := dir; ; candidate = filepath.Dir(candidate) {
		for _, mark := range []string{workflow.FileName, ".git"} {
			if _, err := os.Lstat(filepath.Join(candidate, mark)); err == nil {
				return candidate, nil
			}
		}
		if candidate == filepath.Dir(candidate) {
			return dir, nil
		}
	}
}

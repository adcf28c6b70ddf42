package project

import (
	"os"
	"path/filepath"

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

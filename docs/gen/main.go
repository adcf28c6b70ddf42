// Gen writes the parts of the manual that come from the code. It is a program of its own, so
// that podium does not pay at each start for what it imports. Run it at the top of the checkout:
//
//	go run ./docs/gen                 the references in docs/, which are committed
//	go run ./docs/gen -package DIR    man pages and completions, for the packages
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"podium/internal/cli"
	"podium/internal/workflow"
)

// files maps a relative path to its content.
type files map[string][]byte

func main() {
	packageDir := flag.String("package", "", "write man pages and completions to this `folder`, and no references")
	flag.Parse()
	dir, generate := "docs", references
	if *packageDir != "" {
		dir, generate = *packageDir, packageFiles
	}
	made, err := generate()
	if err == nil {
		err = made.write(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func references() (files, error) {
	schema := workflow.Schema()
	keys, err := keyReference(schema, keysTemplate)
	if err != nil {
		return nil, err
	}
	published, err := json.MarshalIndent(schema, "", "  ")
	return files{
		"command-reference.md": commandReference(cli.Tree()),
		"key-reference.md":     keys,
		"workflow.schema.json": append(published, '\n'),
	}, err
}

func (f files) write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Package contracts loads the vendors' published schemas, each once per process.
// package.json pins GitHub's. Linear publishes no package with its own, which comes from $PODIUM_TEST_DATA.
package contracts

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

// Tests start in their package's folder, and may leave it. The path of this source file would be lost to -trimpath.
var octokit = filepath.Join(moduleRoot(), "test", "contracts", "node_modules", "@octokit")

var (
	githubGraphQLFile = filepath.Join(octokit, "graphql-schema", "schema.graphql")
	githubRESTFile    = filepath.Join(octokit, "openapi", "generated", "api.github.com.json")
	testData          = os.Getenv("PODIUM_TEST_DATA")
	linearFile        = filepath.Join(testData, "contracts", "linear.graphql")
)

// The loaders read their file at the first call, so a test pays only for the APIs that it uses.
var (
	GitHubREST    = sync.OnceValues(func() (*REST, error) { return loadREST(githubRESTFile) })
	GitHubGraphQL = sync.OnceValues(func() (*ast.Schema, error) { return loadGraphQL(githubGraphQLFile) })
	Linear        = sync.OnceValues(func() (*ast.Schema, error) { return loadGraphQL(linearFile) })
)

// NeedGitHub fails the test unless GitHub's schemas are installed.
func NeedGitHub(t testing.TB) {
	t.Helper()
	if !exists(githubGraphQLFile) || !exists(githubRESTFile) {
		t.Fatal("GitHub's schemas are not installed in test/contracts: run `make test`, which installs them")
	}
}

// NeedLinear skips the test unless Linear's schema is at hand.
func NeedLinear(t testing.TB) {
	t.Helper()
	if testData == "" || !exists(linearFile) {
		t.Skip("needs Linear's schema: copy packages/sdk/src/schema.graphql of the linear/linear repository " +
			"to $PODIUM_TEST_DATA/contracts/linear.graphql")
	}
}

func loadGraphQL(path string) (*ast.Schema, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return gqlparser.LoadSchema(&ast.Source{Name: filepath.Base(path), Input: string(text)})
}

// moduleRoot is empty outside a module, where no schema will be found.
func moduleRoot() string {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

const dotEnvName = ".env"

// environment resolves variables: the process's own, then the project's .env.
type environment struct {
	environ []string
	dotEnv  map[string]string
	// dotEnvFault says why .env is unusable. It matters only to a setting that needs it.
	dotEnvFault string
	// incomplete has the names whose values in .env use a variable that is not set above them. They are left out of dotEnv.
	incomplete []string
	// standalone says that the project is in no repository, so .env is Podium's and not an application's.
	standalone bool
}

func newEnvironment(environ []string, project string) environment {
	env := environment{environ: environ, standalone: !insideGitWorkTree(project)}
	text, err := readText(filepath.Join(project, dotEnvName))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errNotAFile):
		// A folder of that name is usually a Python virtual environment.
	case err != nil:
		env.dotEnvFault = fmt.Sprintf("%s cannot be read: %v", dotEnvName, err)
	default:
		if env.dotEnv, env.incomplete, err = parseDotEnv(text); err != nil {
			// The library's message quotes the file, secrets and all.
			env.dotEnvFault = dotEnvName + " does not parse as NAME=value lines"
		}
	}
	return env
}

// parseDotEnv sets apart the values in which the library would put nothing in place of a variable:
// $HOME/work must not become /work, nor pa$SWORD pa. To find them, it first gives each such variable a mark.
func parseDotEnv(text string) (values map[string]string, incomplete []string, err error) {
	const mark = "\x00"
	var source strings.Builder
	for _, rest := range strings.Split(text, "$")[1:] {
		// The library knows names in upper case only.
		rest = strings.TrimPrefix(rest, "{")
		if name := strings.TrimSuffix(rest, strings.TrimLeft(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")); name != "" {
			source.WriteString(name + "='" + mark + name + "'\n")
		}
	}
	for line := range strings.Lines(text) {
		// After an empty value, the library would take a comment for the value.
		if name, rest, _ := strings.Cut(line, "="); !strings.HasPrefix(rest, "#") && strings.HasPrefix(strings.TrimSpace(rest), "#") {
			line = name + "=\n"
		}
		source.WriteString(line)
	}
	if values, err = godotenv.Unmarshal(source.String()); err != nil {
		return nil, nil, err
	}
	for name, value := range values {
		if strings.Contains(value, mark) {
			if delete(values, name); value != mark+name {
				incomplete = append(incomplete, name)
			}
		}
	}
	slices.Sort(incomplete)
	return values, incomplete, nil
}

// faultOf says why .env gives a variable no value, unless it only lacks one.
func (e environment) faultOf(name string) string {
	if slices.Contains(e.incomplete, name) {
		// The other variable is not named: it may be a part of a password.
		return fmt.Sprintf("%s gives %s a value with a $VARIABLE that no line above it sets; write the value out, in single quotes if the $ is a part of it", dotEnvName, name)
	}
	return e.dotEnvFault
}

// host returns a variable of the process. As for a child process, the last pair wins.
func (e environment) host(name string) string {
	for _, pair := range slices.Backward(e.environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// ambient returns a variable that the file does not name.
func (e environment) ambient(name string) string {
	if e.standalone {
		return cmp.Or(e.host(name), e.dotEnv[name])
	}
	return e.host(name)
}

// lookup counts an empty variable as unset: `$ROOT/work` must not become `/work`.
func (e environment) lookup(name string) (string, error) {
	if value := e.host(name); value != "" {
		return value, nil
	}
	if value := e.dotEnv[name]; value != "" {
		return value, nil
	}
	if fault := e.faultOf(name); fault != "" {
		return "", fmt.Errorf("$%s is not in the environment, and %s", name, fault)
	}
	return "", fmt.Errorf("$%s is unset or empty; set it in the environment or in the project's %s", name, dotEnvName)
}

func (e environment) isSet(name string) bool {
	_, err := e.lookup(name)
	return err == nil
}

// hasProgram searches this environment's PATH, where exec.LookPath would search the process's.
func (e environment) hasProgram(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(e.host("PATH")), func(dir string) bool {
		if !filepath.IsAbs(dir) {
			return false
		}
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	})
}

// wholeVariable returns NAME for a text that is exactly $NAME or ${NAME}.
func wholeVariable(text string) (string, bool) {
	name, ok := strings.CutPrefix(text, "$")
	if strings.HasPrefix(name, "{") && strings.HasSuffix(name, "}") {
		name = name[1 : len(name)-1]
	}
	return name, ok && isVariableName(name)
}

func isVariableName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && strings.TrimFunc(name, isNameCharacter) == ""
}

func isNameCharacter(r rune) bool {
	return r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

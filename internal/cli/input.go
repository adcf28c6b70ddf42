package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podium/internal/model"
	"podium/internal/proc"
)

// readText reads a file, or standard input for "-", up to a limit.
func (a *app) readText(name string, limit int64) (string, error) {
	file := a.stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return "", model.Errorf(model.CodeNotFound, "%v", err)
		}
		defer file.Close()
	}
	// One byte more than the limit lets the use case refuse it by name.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", model.Errorf(model.CodeInvalid, "%v", err)
	}
	return string(text), nil
}

// message joins the words of a message, or reads standard input for "-".
func (a *app) message(words []string) (string, error) {
	if len(words) == 1 && words[0] == "-" {
		return a.readText("-", model.MaxMessage)
	}
	return strings.Join(words, " "), nil
}

// editCopy opens a text in the person's editor, and returns the file that has the result.
func editCopy(ctx context.Context, what, text string) (string, error) {
	file, err := os.CreateTemp("", "podium-"+what+"-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	if err := proc.Attend(ctx, append(proc.Shell(editor+` "$0"`), file.Name())); err != nil {
		return "", fmt.Errorf("the editor %s failed, so the %s is unchanged and your copy is in %s: %w", editor, what, file.Name(), err)
	}
	return file.Name(), nil
}

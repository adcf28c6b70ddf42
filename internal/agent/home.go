package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Getenv returns one of the host's variables, or "".
func (h Host) Getenv(name string) string {
	for _, pair := range slices.Backward(h.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Names returns the names of the host's variables for which wanted is true.
func (h Host) Names(wanted func(name string) bool) []string {
	var names []string
	for _, pair := range h.Environ {
		if name, _, _ := strings.Cut(pair, "="); wanted(name) {
			names = append(names, name)
		}
	}
	return names
}

// Profile says where an agent keeps its settings and its login.
type Profile struct {
	// Variable moves the folder, which is otherwise Folder in the home.
	Variable string
	Folder   string
	// Settings and Login are files beneath that folder. Either may be empty.
	Settings string
	Login    string
}

// HostFolder is the person's own folder, or "" if there is no telling where it is.
func (p Profile) HostFolder(host Host) string {
	folder := host.Getenv(p.Variable)
	if folder == "" && host.Home != "" {
		folder = filepath.Join(host.Home, p.Folder)
	}
	if folder == "" {
		return ""
	}
	// A relative path would mean something else as the target of a link.
	if absolute, err := filepath.Abs(folder); err == nil {
		return absolute
	}
	return folder
}

// ReadSettings gives the person's own settings file to parse, if there is one.
func (p Profile) ReadSettings(host Host, parse func(data []byte) error) error {
	folder := p.HostFolder(host)
	if folder == "" {
		return nil
	}
	return ReadSettings(filepath.Join(folder, p.Settings), parse)
}

// ReadSettings gives a settings file to parse, if it exists.
func ReadSettings(path string, parse func(data []byte) error) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = parse(data)
	}
	if err != nil {
		return fmt.Errorf("cannot use the settings in %s: %w", path, err)
	}
	return nil
}

// LoginFiles lists the person's login file, if there is one.
func (p Profile) LoginFiles(host Host) []string {
	folder := p.HostFolder(host)
	path := filepath.Join(folder, p.Login)
	if _, err := os.Stat(path); folder == "" || p.Login == "" || err != nil {
		return nil
	}
	return []string{path}
}

// Install writes settings into the private home and links the person's login
// there. It returns the NAME=value pair that points the agent at them.
func (p Profile) Install(launch Launch, settings []byte) (string, error) {
	if err := p.install(launch, settings); err != nil {
		return "", fmt.Errorf("preparing the agent's private home: %w", err)
	}
	return p.Variable + "=" + filepath.Join(launch.Home, p.Folder), nil
}

func (p Profile) install(launch Launch, settings []byte) error {
	root, err := os.OpenRoot(launch.Home)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	folder, err := ensureFolder(root, p.Folder)
	if err != nil {
		return err
	}
	if own, err := os.Stat(p.HostFolder(launch.Host)); err == nil && os.SameFile(own, folder) {
		return fmt.Errorf("%s is the person's own folder, whose settings must not be replaced", p.HostFolder(launch.Host))
	}
	if p.Settings != "" {
		if err := WriteFile(root, filepath.Join(p.Folder, p.Settings), settings); err != nil {
			return err
		}
	}
	if p.Login == "" {
		return nil
	}
	return p.LinkLogin(root, launch.Host)
}

// LinkLogin makes the login file in a private home a link to the person's own.
func (p Profile) LinkLogin(root *os.Root, host Host) error {
	login := filepath.Join(p.Folder, p.Login)
	targets := p.LoginFiles(host)
	if len(targets) == 0 {
		return root.RemoveAll(login)
	}
	return replace(root, login, func(name string) error { return root.Symlink(targets[0], name) })
}

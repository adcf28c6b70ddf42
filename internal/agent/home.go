package agent

import (
	"crypto/rand"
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
	// Settings and Login are files in that folder.
	Settings string
	Login    string
}

// hostFolder is the person's own folder, or "" if there is no telling where it is.
func (p Profile) hostFolder(host Host) string {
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
	folder := p.hostFolder(host)
	if folder == "" {
		return nil
	}
	path := filepath.Join(folder, p.Settings)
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
	folder := p.hostFolder(host)
	path := filepath.Join(folder, p.Login)
	if _, err := os.Stat(path); folder == "" || err != nil {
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
	if own, err := os.Stat(p.hostFolder(launch.Host)); err == nil && os.SameFile(own, folder) {
		return fmt.Errorf("%s is the person's own folder, whose settings must not be replaced", p.hostFolder(launch.Host))
	}
	err = replace(root, filepath.Join(p.Folder, p.Settings), func(name string) error {
		return root.WriteFile(name, settings, 0o600)
	})
	if err != nil {
		return err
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

// ensureFolder makes name a real folder, whatever an agent left in its place.
func ensureFolder(root *os.Root, name string) (fs.FileInfo, error) {
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		if err := root.Remove(name); err != nil {
			return nil, err
		}
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return root.Lstat(name)
}

// replace makes a file under a fresh name and renames it into place. Opening
// the name itself would follow a link, or block on a pipe, that an agent put there.
func replace(root *os.Root, name string, create func(name string) error) error {
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	fresh := name + "." + rand.Text()
	err := create(fresh)
	if err == nil {
		err = root.Rename(fresh, name)
	}
	if err != nil {
		_ = root.Remove(fresh)
	}
	return err
}

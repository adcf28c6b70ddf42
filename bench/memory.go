package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// memoryCeiling is for a command that reads a channel, and for a worker's host.
var memoryCeiling = atMostSize(25 * mebibyte)

// metered is output, and also returns the command's peak resident memory.
func (s *scratch) metered(cmd *exec.Cmd) (printed []byte, peak size, err error) {
	report := s.path("peak")
	cmd.Path, cmd.Args = s.meter, append([]string{s.meter, report}, cmd.Args...)
	if printed, err = output(cmd); err != nil {
		return nil, 0, err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return nil, 0, err
	}
	bytes, err := strconv.ParseInt(string(text), 10, 64)
	return printed, size(bytes), err
}

// process is the id of a live process, as Linux's /proc shows it.
type process int

// read is empty once the process is gone.
func (p process) read(file string) string {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(int(p)), file))
	return string(text)
}

// status returns the number on one line of the process's status.
func (p process) status(key string) (int, error) {
	for line := range strings.Lines(p.read("status")) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key+":" {
			return strconv.Atoi(words[1])
		}
	}
	return 0, fmt.Errorf("process %d has no %s, so it has ended", p, key)
}

// peak is the most resident memory that it has had.
func (p process) peak() (size, error) {
	kibibytes, err := p.status("VmHWM")
	return size(kibibytes) * kibibyte, err
}

// ended is also true of a zombie, which has no memory.
func (p process) ended() bool {
	_, err := p.peak()
	return err != nil
}

// child finds the child that was given an argument.
func (p process) child(argument string) (process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		other := process(id)
		if parent, _ := other.status("PPid"); process(parent) == p && slices.Contains(strings.Split(other.read("cmdline"), "\x00"), argument) {
			return other, nil
		}
	}
	return 0, fmt.Errorf("process %d has no %s", p, argument)
}

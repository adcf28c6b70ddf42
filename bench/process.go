package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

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
func (p process) peak() (size, error) { return p.memory("VmHWM") }

// ended is also true of a zombie, which has no memory.
func (p process) ended() bool {
	_, err := p.peak()
	return err != nil
}

func (p process) memory(key string) (size, error) {
	kibibytes, err := p.status(key)
	return size(kibibytes) * kibibyte, err
}

func (p process) arguments() []string { return strings.Split(p.read("cmdline"), "\x00") }

// ofThreads returns the words of one file of each of its threads.
func (p process) ofThreads(file string) (all [][]string) {
	threads, _ := os.ReadDir(filepath.Join("/proc", strconv.Itoa(int(p)), "task"))
	for _, thread := range threads {
		all = append(all, strings.Fields(p.read(filepath.Join("task", thread.Name(), file))))
	}
	return all
}

func (p process) children() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if parent, _ := process(id).status("PPid"); process(parent) == p {
				all = append(all, process(id))
			}
		}
	}
	return all
}

// child finds the child that was given an argument.
func (p process) child(argument string) (process, error) {
	for _, other := range p.children() {
		if slices.Contains(other.arguments(), argument) {
			return other, nil
		}
	}
	return 0, fmt.Errorf("process %d has no %s", p, argument)
}

// clockTick is the unit of /proc/PID/stat.
const clockTick = 10 * time.Millisecond

// processorTime is what it has used with its helpers, ended ones too, and without any process of one program.
func (p process) processorTime(without string) (used time.Duration) {
	if p.arguments()[0] == without {
		return 0
	}
	for _, words := range p.ofThreads("schedstat") {
		if len(words) > 0 {
			nanoseconds, _ := strconv.Atoi(words[0])
			used += time.Duration(nanoseconds)
		}
	}
	_, stat, _ := strings.Cut(p.read("stat"), ") ")
	if words := strings.Fields(stat); len(words) > 14 {
		for _, reaped := range words[13:15] {
			ticks, _ := strconv.Atoi(reaped)
			used += time.Duration(ticks) * clockTick
		}
	}
	for _, child := range p.children() {
		used += child.processorTime(without)
	}
	return used
}

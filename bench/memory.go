package main

import (
	"os"
	"os/exec"
	"strconv"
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

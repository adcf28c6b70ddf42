package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
)

// The sizes of repository, in files. The large one comes to 10 MB.
const (
	largeRepository = 5000
	smallRepository = 10

	fileBytes      = 2000
	filesPerFolder = 50
)

// generateRepository makes one commit on main, packed as in a fresh clone, and checks it out.
func (s *scratch) generateRepository(ctx context.Context, files int) error {
	if _, err := output(s.command(ctx, "git", "init", "--quiet", "--initial-branch=main")); err != nil {
		return err
	}
	load := s.command(ctx, "git", "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
	load.Stdin = bytes.NewReader(importStream(files))
	if _, err := output(load); err != nil {
		return err
	}
	_, err := output(s.command(ctx, "git", "reset", "--quiet", "--hard"))
	return err
}

// importStream is the same every time, so every trial works on the same commit.
func importStream(files int) []byte {
	random := rand.New(rand.NewPCG(1, 1))
	words := vocabulary(random)
	stream := []byte("commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 6\nBegin\n")
	for i := range files {
		var text []byte
		for len(text) < fileBytes {
			text = fmt.Appendf(text, "%s = %s(%s)\n", words[random.IntN(len(words))], words[random.IntN(len(words))], words[random.IntN(len(words))])
		}
		stream = fmt.Appendf(stream, "M 100644 inline src/part%03d/file%04d.txt\ndata %d\n%s\n", i/filesPerFolder, i, len(text), text)
	}
	return stream
}

// vocabulary makes text that compresses, as source code does, but whose files differ.
func vocabulary(random *rand.Rand) [][]byte {
	words := make([][]byte, 200)
	for i := range words {
		for range 3 + random.IntN(8) {
			words[i] = append(words[i], byte('a'+random.IntN(26)))
		}
	}
	return words
}

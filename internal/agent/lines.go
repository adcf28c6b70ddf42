package agent

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// lineBuffer is all that an idle agent holds; a longer line gets memory of its own.
const lineBuffer = 4 << 10

// ReadLines calls handle with each line that is not blank, until r ends. The
// bytes are valid only during the call.
func ReadLines(r io.Reader, limit int, handle func(line []byte)) error {
	reader := bufio.NewReaderSize(r, lineBuffer)
	var long []byte
	for {
		line, err := reader.ReadSlice('\n')
		line = bytes.TrimSuffix(line, []byte("\n"))
		if len(long)+len(line) > limit {
			return fmt.Errorf("the agent wrote a line of more than %d MiB, which is the limit", limit>>20)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			long = append(long, line...)
			continue
		}
		if long != nil {
			line, long = append(long, line...), nil
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			handle(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the agent's output: %w", err)
		}
	}
}

// Decode fills value from an agent's JSON, and reports whether it was JSON at
// all. A field of an unexpected type is skipped, so that one change in an
// agent's protocol does not lose the whole message.
func Decode(data []byte, value any) bool {
	err := json.Unmarshal(data, value)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

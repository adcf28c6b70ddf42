package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
)

const trellisName = "Trellis"

type trellis struct{ binary string }

func (trellis) name() string { return trellisName }

// openChannel replaces the log of a new channel, since Trellis has no import and keeps all in that file.
func (t trellis) openChannel(ctx context.Context, place *scratch, events int) (*channel, error) {
	c := &channel{binary: t.binary, place: place}
	if err := c.create(ctx); err != nil || events == newChannel {
		return c, err
	}
	logs, err := fs.Glob(os.DirFS(place.path("home")), ".trellis/channels/*/"+channelName+"/events.jsonl")
	if err != nil {
		return nil, err
	}
	if len(logs) != 1 {
		return nil, fmt.Errorf("a new channel left %d logs in the home folder, not one", len(logs))
	}
	return c, writeHistory(place.path("home", logs[0]), events)
}

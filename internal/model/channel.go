package model

// ChannelType says what a channel is for.
type ChannelType string

// The types of channel.
const (
	Chat  ChannelType = "chat"
	Forum ChannelType = "forum"
	// IssueChannel is an issue's transcript. Its id is the issue's.
	IssueChannel ChannelType = "issue"
)

// Channel is a named, append-only, numbered log.
type Channel struct {
	ID      int64
	Name    string
	Type    ChannelType
	LastSeq int64
}

// Worker is an agent that was spawned on a channel.
type Worker struct {
	Channel int64
	Name    string
	// Host identifies its processes while it is live, and is 0 after.
	Host int64
	// Machine is the id of the state folder whose process hosts it. A cluster has several.
	Machine string
	// Cursor is the last message that it took.
	Cursor int64
}

// Request is the last message that someone sent to a recipient, whose reply they may yet wait for.
type Request struct {
	// To is empty for a broadcast.
	To  string
	Seq int64
	// Seen is the last event after it that a wait has returned, or Seq.
	Seen int64
}

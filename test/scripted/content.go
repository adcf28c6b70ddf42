package scripted

import (
	"encoding/json"
	"strings"
)

// content is what both APIs allow as a message's body: a string, or a list of parts.
type content []part

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Content is the output in a tool_result part.
	Content content `json:"content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) String() string {
	texts := make([]string, len(c))
	for i, p := range c {
		texts[i] = p.Text
	}
	return strings.Join(texts, "\n")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

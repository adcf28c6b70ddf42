package exchange

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"podium/internal/model"
)

// object is a JSON object whose keys, like a table's headers, are not known beforehand.
type object map[string]json.RawMessage

// jsonReader turns objects into rows.
type jsonReader struct {
	backlog *Backlog
	names   mapping
	// keys has every key that was seen.
	keys map[string]bool
	// bound is for the last object, whose keys the next one nearly always shares.
	bound columns
	count int
}

// readJSON reads any run of arrays and objects, which covers one array, an
// object a line, and the pages that `gh api --paginate` prints.
func (b *Backlog) readJSON(text string, names mapping) error {
	j := &jsonReader{backlog: b, names: names, keys: map[string]bool{}}
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return jsonFault(text, err)
		}
		if err := j.readValue(value); err != nil {
			return err
		}
	}
	if j.count == 0 {
		return nil
	}
	all := names.bind(slices.Sorted(maps.Keys(j.keys)))
	b.noteUnread(all)
	return names.check(all)
}

func jsonFault(text string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s cannot be the JSON %s; correct it", cmp.Or(wrong.Field, "the content"), wrong.Value)
	}
	end := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		end = min(end, int(syntax.Offset))
	}
	return invalid("line %d is not valid JSON (%v); correct it, or export the file again", 1+strings.Count(strings.TrimRight(text[:end], "\n"), "\n"), err)
}

func (j *jsonReader) readValue(value json.RawMessage) error {
	if value[0] == '{' {
		var wrapper struct{ Issues, Items, Tasks json.RawMessage }
		var fields object
		if err := errors.Join(json.Unmarshal(value, &wrapper), json.Unmarshal(value, &fields)); err != nil {
			return err
		}
		for _, list := range []json.RawMessage{wrapper.Issues, wrapper.Items, wrapper.Tasks} {
			if len(list) > 0 && list[0] == '[' && !j.bind(fields).titled {
				return j.readValue(list)
			} else if len(list) > 0 && list[0] == '[' {
				return invalid("the object has both a title and a list of issues; import the list alone")
			}
		}
	}
	if value[0] != '[' {
		return j.readItem(value)
	}
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := j.readItem(item); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonReader) readItem(item json.RawMessage) error {
	j.count++
	place := fmt.Sprintf("item %d", j.count)
	e, err := j.entryOf(item)
	if err == nil && j.count == 1 && !j.bound.titled {
		err = j.names.check(j.bound)
	}
	if err != nil {
		return located(place, err)
	}
	_, err = j.backlog.add(place, e)
	return err
}

func (j *jsonReader) bind(fields object) columns {
	if keys := slices.Sorted(maps.Keys(fields)); !slices.Equal(keys, j.bound.names) {
		j.bound = j.names.bind(keys)
	}
	return j.bound
}

func (j *jsonReader) entryOf(item json.RawMessage) (*entry, error) {
	var fields object
	if json.Unmarshal(item, &fields) != nil || fields == nil {
		return nil, invalid(`it is not an object; write each issue like {"title": "…"}`)
	}
	c := j.bind(fields)
	e := &entry{tracked: c.tracked}
	for i, key := range c.names {
		j.keys[key] = true
		if c.fields[i] != fieldUnread && !e.setJSON(c.fields[i], fields[key]) {
			return nil, invalid("%s cannot be read from %s; use text, a number or a list of them", quote(key), model.Clip(string(fields[key]), 60))
		}
	}
	return e, nil
}

// setJSON adds a value, or each of a list, and reports whether it could.
func (e *entry) setJSON(f field, value json.RawMessage) bool {
	// GraphQL, and so gh, wraps some lists.
	var connection struct{ Nodes json.RawMessage }
	if value[0] == '{' && json.Unmarshal(value, &connection) == nil && connection.Nodes != nil {
		value = connection.Nodes
	}
	items, set := []json.RawMessage{value}, e.setText
	if value[0] == '[' {
		if items = nil; json.Unmarshal(value, &items) != nil {
			return false
		}
		if f != fieldComments {
			set = e.set
		}
	}
	for _, item := range items {
		if f == fieldComments && item[0] == '{' {
			if !e.addJSONComment(item) {
				return false
			}
		} else if text, ok := nameOf(f, item); ok {
			set(f, text)
		} else {
			return false
		}
	}
	return true
}

// scalar is a JSON string, number or truth value as text. Null is empty.
type scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *scalar) UnmarshalJSON(value []byte) error {
	switch value[0] {
	case '"', 'n':
		return json.Unmarshal(value, (*string)(s))
	case '{', '[':
		return errors.New("not a single value")
	default:
		*s = scalar(value)
		return nil
	}
}

// nameOf returns a value's text, or what names the label, person or issue that an object describes.
func nameOf(f field, value json.RawMessage) (name string, ok bool) {
	if value[0] != '{' {
		err := json.Unmarshal(value, (*scalar)(&name))
		return name, err == nil
	}
	var o struct{ Login, Name, Identifier, Key, URL, Number, ID, Title scalar }
	if json.Unmarshal(value, &o) != nil {
		return "", false
	}
	if f == fieldParent || f == fieldBlockedBy || f == fieldBlocks {
		// A number alone could be that of an issue in another repository.
		name = string(cmp.Or(o.Identifier, o.Key, o.Number, o.ID, o.URL, o.Title, o.Name))
		if name == string(o.Number) && o.URL != "" {
			name = string(o.URL)
		}
	} else {
		name = string(cmp.Or(o.Login, o.Name, o.Title))
	}
	return name, name != "" || f == fieldAssignee
}

func (e *entry) addJSONComment(value json.RawMessage) bool {
	var comment struct {
		Author    json.RawMessage `json:"author"`
		Body      *string         `json:"body"`
		Created   string          `json:"created_at"`
		CreatedAt string          `json:"createdAt"`
	}
	if json.Unmarshal(value, &comment) != nil || comment.Body == nil {
		return false
	}
	author := ""
	if comment.Author != nil {
		author, _ = nameOf(fieldAssignee, comment.Author) // A deleted account has no name.
	}
	if strings.TrimSpace(*comment.Body) != "" {
		e.comments = append(e.comments, model.Comment{Author: author, Body: *comment.Body, CreatedAt: timeOf(cmp.Or(comment.Created, comment.CreatedAt))})
	}
	return true
}

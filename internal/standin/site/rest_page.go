package site

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

const (
	defaultPerPage = 30
	maxPerPage     = 100
)

// page answers with the page of items that was asked for, and links to the others. Like GitHub, it clamps a bad size silently.
func page[T, U any](c *call, items []T, render func(T) U) reply {
	size := min(c.positive("per_page", defaultPerPage), maxPerPage)
	start := (c.positive("page", 1) - 1) * size
	query := maps.Clone(c.query)

	var links []string
	link := func(rel string, number int) {
		query.Set("page", strconv.Itoa(number))
		links = append(links, fmt.Sprintf(`<%s%s?%s>; rel=%q`, c.site.url, c.URL.EscapedPath(), query.Encode(), rel))
	}
	number, last := start/size+1, (len(items)+size-1)/size
	if number > 1 {
		link("prev", number-1)
	}
	if number < last {
		link("next", number+1)
		link("last", last)
	}
	if number > 1 {
		link("first", 1)
	}
	if len(links) > 0 {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return reply{body: mapped(items[min(start, len(items)):min(start+size, len(items))], render)}
}

func (c *call) positive(name string, fallback int) int {
	if n, err := strconv.ParseInt(c.query.Get(name), 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}

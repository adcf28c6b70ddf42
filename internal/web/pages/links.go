package pages

import (
	"maps"
	"net/url"
	"strconv"

	"podium/internal/model"
)

func issueLink(identifier string) string { return "/issues/" + model.KeyOf(identifier) }

func diffLink(identifier string) string { return issueLink(identifier) + "/diff" }

// reviewLink leads to what an issue delivers.
func reviewLink(issue *model.Issue) string {
	if issue.Type == model.Research {
		return issueLink(issue.Identifier)
	}
	return diffLink(issue.Identifier)
}

// issueAPI is the route of an issue, or with an action such as "/approve", of one of its controls.
func issueAPI(identifier, action string) string { return "/api/v1" + issueLink(identifier) + action }

// with is the page's own address with some parameters changed, given as names and values. An empty value removes one.
func (r *request) with(pairs ...string) string {
	query := maps.Clone(r.query)
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return (&url.URL{Path: r.http.URL.Path, RawQuery: query.Encode()}).String()
}

// number reads a parameter. Whatever is not a positive number is 0.
func (r *request) number(name string) int {
	n, _ := strconv.ParseInt(r.query.Get(name), 10, 32)
	return max(0, int(n))
}

// paging is where a page stands in a long list.
type paging struct {
	// from and to bound what is shown, as a slice does.
	from, to, total int
	// previous and next are empty at the ends.
	previous, next string
}

// paging finds the part of a list that a parameter asks for. A list may shrink under its reader, so past the end is the last part.
func (r *request) paging(parameter string, total, size int) paging {
	last := max(1, (total+size-1)/size)
	number := min(max(1, r.number(parameter)), last)
	p := paging{from: (number - 1) * size, to: min(total, number*size), total: total}
	if number > 1 {
		p.previous = r.with(parameter, strconv.Itoa(number-1))
	}
	if number < last {
		p.next = r.with(parameter, strconv.Itoa(number+1))
	}
	return p
}

// paged cuts that part out of a list.
func paged[T any](r *request, parameter string, list []T, size int) ([]T, paging) {
	p := r.paging(parameter, len(list), size)
	return list[p.from:p.to], p
}

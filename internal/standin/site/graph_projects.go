package site

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"podium/internal/standin/graph"
)

func (p *Project) visibleTo(user *account) bool { return p.role(user) >= Read }

func (p *Project) object(v viewer) *graph.Object {
	return object("ProjectV2", graph.Fields{
		"id": p.nodeID, "number": p.number, "title": p.spec.Title, "public": p.spec.Public, "closed": false, "url": p.URL(),
		"owner": v.lazy(p.owner), "viewerCanUpdate": p.role(v.user) >= Write,
		"fields": list(v, "ProjectV2FieldConfiguration", p.fields),
		"field": func(args *graph.Args) (any, error) {
			if f := p.field(args.String("name")); f != nil {
				return f.object(v), nil
			}
			return nil, missing("a Unions::ProjectV2FieldConfiguration with the name %s", args.String("name"))
		},
		"items": func(args *graph.Args) (any, error) {
			matches, err := p.search(args.String("query"))
			if err != nil {
				return nil, err
			}
			states := args.Strings("archivedStates")
			wanted := map[bool]bool{true: slices.Contains(states, "ARCHIVED"), false: slices.Contains(states, "NOT_ARCHIVED")}
			return v.items(p.items, args, func(it *Item) bool { return wanted[it.archived] && matches(it) })
		},
	})
}

func (v viewer) items(items []*Item, args *graph.Args, keep func(*Item) bool) (any, error) {
	items = filtered(items, func(it *Item) bool { return it.visibleTo(v.user) && keep(it) })
	entries := mapped(items, func(it *Item) graph.Entry { return graph.Entry{Rank: graph.Rank{it.id}, Node: v.lazy(it)} })
	return graph.Connection("ProjectV2Item", entries, args)
}

// otherQualifiers mean something to GitHub, so to take them for unknown fields would mislead.
const otherQualifiers = "is no has label assignee repo type reason milestone reviewers title updated last-updated"

// search compiles a filter on single-select fields, such as `-status:Done,"Won't do" priority:High`.
// An unknown field matches no item, and an unknown option is one that no item has.
func (p *Project) search(query string) (func(*Item) bool, error) {
	searchTerm, searchValue := regexp.MustCompile(`(?:"[^"]*"|[^\s"])+`), regexp.MustCompile(`"[^"]*"|[^,"]+`)
	var tests []func(*Item) bool
	for _, term := range searchTerm.FindAllString(query, -1) {
		qualifier, values, ok := strings.Cut(strings.ToLower(term), ":")
		qualifier, negated := strings.CutPrefix(qualifier, "-")
		if !ok || slices.Contains(strings.Fields(otherQualifiers), qualifier) {
			return nil, graph.Unimplemented("the search term %s", term)
		}
		f := find(p.fields, func(f *field) bool { return strings.EqualFold(strings.ReplaceAll(f.name, " ", "-"), qualifier) })
		names := mapped(searchValue.FindAllString(values, -1), func(value string) string { return strings.Trim(value, `"`) })
		tests = append(tests, func(it *Item) bool {
			return f != nil && slices.Contains(names, strings.ToLower(it.chosen(f))) != negated
		})
	}
	return func(it *Item) bool {
		return !slices.ContainsFunc(tests, func(test func(*Item) bool) bool { return !test(it) })
	}, nil
}

func (f *field) visibleTo(user *account) bool { return f.project.visibleTo(user) }

func (f *field) object(viewer) *graph.Object {
	if len(f.options) == 0 {
		return object("ProjectV2Field", graph.Fields{"id": f.nodeID, "name": f.name, "dataType": "TITLE"})
	}
	return object("ProjectV2SingleSelectField", graph.Fields{
		"id": f.nodeID, "name": f.name, "dataType": "SINGLE_SELECT",
		"options": mapped(f.options, func(o *option) *graph.Object {
			return object("ProjectV2SingleSelectFieldOption", graph.Fields{"id": o.id, "name": o.name, "color": "GRAY", "description": ""})
		}),
	})
}

func (it *Item) object(v viewer) *graph.Object {
	kind, content := it.content(v)
	return object("ProjectV2Item", graph.Fields{
		"id": it.nodeID, "type": kind, "content": content, "isArchived": it.archived, "project": v.lazy(it.project),
		"createdAt": it.created, "updatedAt": it.updated,
		"fieldValueByName": func(args *graph.Args) (any, error) {
			return it.value(v, it.project.field(args.String("name"))), nil
		},
		"fieldValues": func(args *graph.Args) (any, error) {
			set := filtered(it.project.fields, func(f *field) bool { return it.chosen(f) != "" })
			return graph.List("ProjectV2ItemFieldValue", set, func(f *field) *graph.Object { return it.value(v, f) })(args)
		},
	})
}

func (it *Item) content(v viewer) (kind string, content any) {
	switch d := it.draft; {
	case d != nil:
		return "DRAFT_ISSUE", object("DraftIssue", graph.Fields{
			"id": d.nodeID, "title": d.title, "body": d.body, "creator": v.lazy(d.author),
			"createdAt": it.created, "updatedAt": it.created, "assignees": list[*account](v, "User", nil),
		})
	case it.issue == nil || !it.issue.visibleTo(v.user):
		return "REDACTED", nil
	case it.issue.pull:
		return "PULL_REQUEST", v.lazy(it.issue)
	}
	return "ISSUE", v.lazy(it.issue)
}

func (it *Item) value(v viewer, f *field) *graph.Object {
	c := it.values[f]
	if c.option == nil {
		return nil
	}
	return object("ProjectV2ItemFieldSingleSelectValue", graph.Fields{
		"id": fmt.Sprintf("PVTFSV_%x%x", it.id, f.id), "name": c.option.name, "optionId": c.option.id,
		"field": v.lazy(f), "creator": v.lazy(c.by), "updatedAt": c.at,
	})
}

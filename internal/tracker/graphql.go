package tracker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"podium/internal/agent"
	"podium/internal/model"
)

// GraphQL is a tracker's endpoint.
type GraphQL struct {
	*Client
	URL string
}

// Variables are a query's.
type Variables map[string]any

// Problem is one of the errors in a GraphQL response.
type Problem struct {
	Message    string
	Type       string
	Extensions struct{ Code, Type string }
}

// Problems returns the errors in a response, whatever its status.
func (r *Response) Problems() []Problem {
	var body struct{ Errors []Problem }
	if bytes.Contains(r.Body, []byte(`"errors"`)) {
		_ = json.Unmarshal(r.Body, &body)
	}
	return body.Errors
}

func (g GraphQL) post(ctx context.Context, query string, variables any, writes bool) (*Response, error) {
	response, err := g.Do(ctx, Request{Method: http.MethodPost, URL: g.URL, Writes: writes, Body: struct {
		Query     string `json:"query"`
		Variables any    `json:"variables,omitempty"`
	}{query, variables}})
	if err == nil && slices.ContainsFunc(response.Problems(), func(p Problem) bool { return p.Extensions.Code == "AUTHENTICATION_ERROR" }) {
		return nil, g.Unauthorized()
	}
	return response, err
}

// Query runs an operation and reads its data into a value. Data that comes beside
// an error may be partial, and is refused, unless that only says that a node is missing.
func (g GraphQL) Query(ctx context.Context, query string, variables Variables, into any) error {
	response, err := g.post(ctx, query, variables, strings.HasPrefix(query, "mutation"))
	if err != nil {
		return err
	}
	for _, problem := range response.Problems() {
		if problem.Type == "INSUFFICIENT_SCOPES" {
			return Misconfigured("tracker.provider.token", "%s", model.Clip(problem.Message, 500))
		}
		said := model.Errorf(CodeResponse, "%s says: %s", g.Name, model.Clip(problem.Message, 300))
		if problem.Type == "FORBIDDEN" || problem.Extensions.Code == "FORBIDDEN" {
			return &StatusError{Status: http.StatusForbidden, cause: said}
		}
		if problem.Type != "NOT_FOUND" || strings.HasPrefix(query, "mutation") {
			return said
		}
	}
	var body struct{ Data json.RawMessage }
	if err := g.Decode(response, &body); err != nil {
		return err
	}
	if len(body.Data) == 0 || string(body.Data) == "null" {
		return model.Errorf(CodeResponse, "%s's answer holds no data", g.Name)
	}
	return g.Decode(&Response{Status: http.StatusOK, Body: body.Data}, into)
}

// Page is one of a connection.
type Page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// Next returns the cursor after a page that was read after another, or nil at the end.
func (p *Page[T]) Next(after *string) (*string, error) {
	switch info := p.PageInfo; {
	case p.Nodes == nil:
		return nil, model.Errorf(CodeResponse, "the tracker's answer lacks the list that was asked for")
	case !info.HasNextPage:
		return nil, nil
	case info.EndCursor == "" || after != nil && *after == info.EndCursor:
		return nil, model.Errorf(CodePagination, "the tracker says that there is another page, and gives no way to it")
	default:
		return &info.EndCursor, nil
	}
}

// All reads every page of a connection, or fails.
func All[T any](read func(after *string) (*Page[T], error)) (nodes []T, err error) {
	for after := (*string)(nil); ; {
		page, err := read(after)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, page.Nodes...)
		if after, err = page.Next(after); err != nil {
			return nil, err
		} else if after == nil {
			return nodes, nil
		}
	}
}

// InBatches reads tickets some at a time. What a query costs grows with the length
// of the lists inside each, so those are short, and a ticket that has a Flaw with
// them is read again, alone, with long ones.
func InBatches(ids []string, size int, read func(ids []string, nested int) ([]*Record, error)) (records []*Record, err error) {
	const short, long = 10, 100
	for batch := range slices.Chunk(ids, size) {
		found, err := read(batch, short)
		if err != nil {
			return nil, err
		}
		for _, record := range found {
			whole := []*Record{record}
			if record.Flaw != "" {
				if whole, err = read([]string{record.ID}, long); err != nil {
					return nil, err
				}
			}
			records = append(records, whole...)
		}
	}
	return records, nil
}

// Overflow is the Flaw of a ticket whose lists did not fit.
const Overflow = "it has more than 100 labels, assignees or links"

// Tool offers the endpoint to an agent. allowed lists the mutations that it may run, or is nil for all.
func (g GraphQL) Tool(name, description string, allowed []string, wrote func()) agent.Tool {
	return agent.Tool{
		Name: name, Description: description,
		InputSchema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"},"variables":{"type":"object"}},"required":["query"]}`),
		Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
			var in struct {
				Query     string
				Variables map[string]json.RawMessage
			}
			if json.Unmarshal(raw, &in.Query) != nil && json.Unmarshal(raw, &in) != nil {
				return "", errors.New(`give {"query": TEXT, "variables": OBJECT}`)
			}
			writes, err := vet(in.Query, allowed)
			if err != nil {
				return "", err
			}
			response, err := g.post(ctx, in.Query, in.Variables, writes)
			if err != nil {
				return "", err
			}
			if len(response.Problems()) > 0 {
				return "", errors.New(Reply(response.Body))
			}
			if err := g.Decode(response, nil); err != nil {
				return "", err
			}
			if writes {
				wrote()
			}
			return Reply(response.Body), nil
		},
	}
}

// Reply is a response as an agent is given it.
func Reply(body []byte) string { return cmp.Or(model.Clip(string(body), 256<<10), "{}") }

func vet(query string, allowed []string) (writes bool, err error) {
	const maxTokens = 20_000
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
	if err != nil {
		return false, fmt.Errorf("the query is not valid GraphQL: %w", err)
	}
	if len(document.Operations) != 1 {
		return false, errors.New("the query must hold exactly one operation")
	}
	operation := document.Operations[0]
	if operation.Operation == ast.Query || allowed == nil {
		return operation.Operation != ast.Query, nil
	}
	for _, selection := range operation.SelectionSet {
		if field, plain := selection.(*ast.Field); !plain || !slices.Contains(allowed, field.Name) {
			return false, errors.New("only these mutations are allowed, and not through a fragment: " + strings.Join(allowed, ", "))
		}
	}
	return true, nil
}

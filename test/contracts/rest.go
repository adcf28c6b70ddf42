package contracts

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"
)

// REST is an OpenAPI description. Loading all of GitHub's takes seconds, so each path is loaded at its first use.
type REST struct {
	raw document

	mu     sync.Mutex
	loaded map[string]*openapi3.T
}

type document struct {
	OpenAPI    string                                `json:"openapi"`
	Paths      map[string]json.RawMessage            `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

func loadREST(path string) (*REST, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rest := &REST{loaded: map[string]*openapi3.T{}}
	return rest, json.Unmarshal(data, &rest.raw)
}

// Route finds the operation for a request, and the values of its path parameters.
func (c *REST) Route(method, escapedPath string) (*routers.Route, map[string]string, error) {
	var template string
	var params map[string]string
	segments := strings.Split(escapedPath, "/")
	for candidate := range c.raw.Paths {
		// Of /issues/comments and /issues/{number}, the literal one wins.
		if found, ok := match(candidate, segments); ok && (template == "" || candidate < template) {
			template, params = candidate, found
		}
	}
	if template == "" {
		return nil, nil, fmt.Errorf("the API has no path %s", escapedPath)
	}
	spec, err := c.load(template)
	if err != nil {
		return nil, nil, err
	}
	item := spec.Paths.Value(template)
	operation := item.Operations()[method]
	if operation == nil {
		return nil, nil, fmt.Errorf("the API has no %s for %s", method, template)
	}
	return &routers.Route{Spec: spec, Path: template, PathItem: item, Method: method, Operation: operation}, params, nil
}

func match(template string, segments []string) (map[string]string, bool) {
	if strings.Count(template, "/") != len(segments)-1 {
		return nil, false
	}
	params := map[string]string{}
	for i, part := range strings.Split(template, "/") {
		value, err := url.PathUnescape(segments[i])
		switch {
		case err == nil && strings.HasPrefix(part, "{"):
			params[strings.Trim(part, "{}")] = value
		case part != segments[i]:
			return nil, false
		}
	}
	return params, true
}

var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)`)

// load builds a description of one path and the components that it refers to.
func (c *REST) load(template string) (*openapi3.T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if spec := c.loaded[template]; spec != nil {
		return spec, nil
	}
	pruned := document{
		OpenAPI:    c.raw.OpenAPI,
		Paths:      map[string]json.RawMessage{template: c.raw.Paths[template]},
		Components: map[string]map[string]json.RawMessage{},
	}
	for queue := []json.RawMessage{c.raw.Paths[template]}; len(queue) > 0; queue = queue[1:] {
		for _, ref := range reference.FindAllSubmatch(queue[0], -1) {
			kind, name := string(ref[1]), string(ref[2])
			if pruned.Components[kind] == nil {
				pruned.Components[kind] = map[string]json.RawMessage{}
			}
			if _, seen := pruned.Components[kind][name]; !seen {
				pruned.Components[kind][name] = c.raw.Components[kind][name]
				queue = append(queue, c.raw.Components[kind][name])
			}
		}
	}
	data, err := json.Marshal(pruned)
	if err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromData(data)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", template, err)
	}
	c.loaded[template] = spec
	return spec, nil
}

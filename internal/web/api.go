package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"podium/internal/model"
)

// api registers routes, and describes them as it does.
type api struct {
	huma.API
	mux    *http.ServeMux
	redact func(string) string
	// private holds the patterns that need the token on loopback too.
	private map[string]bool
}

func (s *Server) routes() *api {
	huma.NewError = newFailure
	config := huma.DefaultConfig("Podium", "1")
	// Its documentation page would load from a CDN.
	config.DocsPath, config.SchemasPath, config.OpenAPIPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[model.Event](), reflect.TypeFor[event]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer", Description: "What `podium token` prints."}}
	config.Security = []map[string][]string{{"token": {}}}
	a := &api{mux: http.NewServeMux(), private: map[string]bool{}, redact: s.desk.Project.Redactor.Redact}
	a.API = humago.New(a.mux, config)

	s.stateRoutes(a)
	s.issueRoutes(a)
	s.projectRoutes(a)
	s.channelRoutes(a)
	s.teamRoutes(a)
	a.stream(http.MethodGet, "/api/v1/events", "Follow the issues' milestones; it resumes from Last-Event-ID", "text/event-stream", s.serveEvents)
	a.stream(http.MethodGet, "/metrics", "Read the figures for Prometheus", "text/plain", s.serveMetrics)
	a.stream(http.MethodPost, webhooks+"github", "Take GitHub's signed word of a change", "application/json", s.serveWebhook)
	a.stream(http.MethodPost, webhooks+"linear", "Take Linear's signed word of a change", "application/json", s.serveWebhook)
	a.allowNulls()
	a.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, a.OpenAPI()) })
	for route, item := range a.OpenAPI().Paths {
		// Otherwise its name would be taken for an issue's.
		if item.Get == nil && path.Dir(route) == "/api/v1" {
			a.mux.HandleFunc("GET "+route, func(w http.ResponseWriter, _ *http.Request) { wrongMethod(w, http.MethodPost) })
		}
	}
	return a
}

// ServeHTTP gives the router's own refusals the form of every other error.
func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := a.mux.Handler(r); pattern != "" {
		// Every body is JSON, whatever curl calls it.
		r.Header.Set("Content-Type", "application/json")
		a.mux.ServeHTTP(w, r)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) > 0 {
		wrongMethod(w, strings.Join(allowed, ", "))
		return
	}
	writeFailure(w, &failure{status: http.StatusNotFound, Cause: model.Error{Code: model.CodeNotFound, Message: "there is no such route; /openapi.json lists them"}})
}

func wrongMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	writeFailure(w, &failure{status: http.StatusMethodNotAllowed, Cause: model.Error{Code: "method_not_allowed", Message: "this route takes " + allowed}})
}

type reply[Body any] struct{ Body Body }

// route registers an operation, given as "METHOD /path".
func route[In, Out any](a *api, pattern, summary string, act func(context.Context, *In) (Out, error), options ...func(*huma.Operation)) {
	method, path, _ := strings.Cut(pattern, " ")
	operation := huma.Operation{OperationID: huma.GenerateOperationID(method, path, none{}), Method: method, Path: path, Summary: summary, MaxBodyBytes: maxBody + 1}
	for _, option := range options {
		option(&operation)
	}
	a.private[pattern] = operation.Security == nil
	huma.Register(a, operation, func(ctx context.Context, in *In) (*reply[Out], error) {
		// A change that has begun is finished, whether or not its client stays.
		out, err := act(context.WithoutCancel(ctx), in)
		if err != nil {
			return nil, a.failureOf(err)
		}
		return &reply[Out]{out}, nil
	})
}

// isPublic reports whether a request is for a route that carries no transcript or diff, and controls nothing.
func (a *api) isPublic(r *http.Request) bool {
	_, pattern := a.mux.Handler(r)
	return isAPI(r.URL.Path) && !a.private[pattern]
}

// public marks a route that needs no token on loopback.
func public(operation *huma.Operation) {
	operation.Security = []map[string][]string{{}, {"token": {}}}
}

// answersWith describes the body of a route that writes its own.
func (a *api) answersWith(body reflect.Type) func(*huma.Operation) {
	return func(operation *huma.Operation) {
		operation.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: a.schemaOf(body)}}}}
	}
}

func status(code int) func(*huma.Operation) {
	return func(operation *huma.Operation) { operation.DefaultStatus = code }
}

// stream registers a public route that writes its own response.
func (a *api) stream(method, path, summary, contentType string, serve http.HandlerFunc) *huma.MediaType {
	media := &huma.MediaType{}
	operation := &huma.Operation{OperationID: huma.GenerateOperationID(method, path, none{}), Method: method, Path: path, Summary: summary, Responses: map[string]*huma.Response{
		"200":     {Description: "OK", Content: map[string]*huma.MediaType{contentType: media}},
		"default": {Description: "Error", Content: map[string]*huma.MediaType{"application/json": {Schema: a.schemaOf(reflect.TypeFor[failure]())}}},
	}}
	public(operation)
	a.OpenAPI().AddOperation(operation)
	a.mux.HandleFunc(method+" "+path, serve)
	return media
}

func (a *api) schemaOf(t reflect.Type) *huma.Schema {
	return a.OpenAPI().Components.Schemas.Schema(t, true, "")
}

// schemaName keeps apart the types of one name in two packages.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if from := path.Base(t.PkgPath()); from == "channel" || from == "team" || from == "model" && name == "Ticket" {
		return strings.ToUpper(from[:1]) + from[1:] + name
	}
	return name
}

// allowNulls describes each pointer to a struct as what it is. The library has no way to.
func (a *api) allowNulls() {
	registry := a.OpenAPI().Components.Schemas
	for name, schema := range registry.Map() {
		for _, field := range reflect.VisibleFields(registry.TypeFromRef("#/components/schemas/" + name)) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[key]; property != nil && property.Ref != "" && field.Type.Kind() == reflect.Pointer {
				schema.Properties[key] = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
			}
		}
	}
}

// event describes model.Event, whose other fields depend on its kind.
type event struct {
	_    struct{} `additionalProperties:"true"`
	Kind string   `json:"kind"`
	By   string   `json:"by"`
	Seq  int64    `json:"seq"`
	At   string   `json:"ts" format:"date-time"`
}

// failure is the body of every error.
type failure struct {
	status int
	Cause  model.Error `json:"error"`
}

func (f *failure) Error() string  { return f.Cause.Message }
func (f *failure) GetStatus() int { return f.status }

// newFailure words the library's own refusals, which are of bad input.
func newFailure(status int, message string, details ...error) huma.StatusError {
	f := &failure{status: status, Cause: model.Error{Code: model.CodeInvalid, Message: message}}
	for _, err := range details {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			f.Cause.Message += "; " + detail.Location + ": " + detail.Message
		} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			f.status = http.StatusRequestEntityTooLarge
		}
	}
	switch f.status {
	case http.StatusRequestEntityTooLarge:
		f.Cause = model.Error{Code: model.CodeTooLarge, Message: "the body is past the limit of 8 MiB"}
	case http.StatusUnprocessableEntity:
		f.status = http.StatusBadRequest
	}
	return f
}

func (a *api) failureOf(err error) *failure {
	f := &failure{status: http.StatusInternalServerError, Cause: model.Error{Code: model.CodeInternal}}
	if known, ok := errors.AsType[*model.Error](err); ok {
		// Any other is of the project's state, such as a workflow file that is broken.
		f.Cause, f.status = *known, cmp.Or(map[string]int{
			model.CodeInvalid: http.StatusBadRequest, model.CodeNotFound: http.StatusNotFound, codeNoIssue: http.StatusNotFound, model.CodeTooLarge: http.StatusRequestEntityTooLarge,
		}[known.Code], http.StatusConflict)
	}
	f.Cause.Message = a.redact(err.Error())
	return f
}

func writeFailure(w http.ResponseWriter, f *failure) { writeJSON(w, f.status, f) }

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // Its client has gone.
}

package github

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"podium/internal/standin/site"
	"podium/test/contracts"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

const apiVersion = "2022-11-28"

// undeclared are the statuses that GitHub gives on routes whose description leaves them out.
var undeclared = []int{
	http.StatusMovedPermanently, http.StatusNotModified, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
	http.StatusUnprocessableEntity,
}

func (v *vendor) readREST(r *http.Request, call *hosted.Request) hosted.Exchange {
	call.Path, call.Write = strings.TrimPrefix(call.Path, site.EnterprisePrefix), r.Method != http.MethodGet
	if page, err := strconv.Atoi(call.Query.Get("page")); err == nil {
		call.Page = page
	}
	contract, err := contracts.GitHubREST()
	if err != nil {
		return invalid(err, http.StatusInternalServerError)
	}
	route, params, err := contract.Route(r.Method, strings.TrimPrefix(r.URL.EscapedPath(), site.EnterprisePrefix))
	if err != nil {
		return invalid(err, http.StatusNotFound)
	}
	call.Operation = route.Operation.OperationID
	r.Body = io.NopCloser(strings.NewReader(call.Body))
	if err := checkRequest(r, route, params); err != nil {
		return invalid(err, http.StatusUnprocessableEntity)
	}
	return hosted.Exchange{Answer: func(twist graphql.Twist) hosted.Response {
		r.Body = io.NopCloser(strings.NewReader(call.Body))
		recorder := httptest.NewRecorder()
		v.rest.ServeHTTP(recorder, withShortPage(r, twist.PageCap))
		response := hosted.Response{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.Bytes()}
		if charged(response) {
			response.Cost = 1
		}
		if err := v.checkResponse(route.Operation, response); err != nil {
			response.Violations = []error{err}
		}
		return response
	}}
}

// withShortPage asks for the same place in a list, but for at most limit records if that is positive.
func withShortPage(r *http.Request, limit int) *http.Request {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	if size = min(size, 100); limit <= 0 || size <= limit {
		return r
	}
	// The links go on in the smaller size, which must divide the offset for them to skip nothing.
	start := max(page-1, 0) * size
	for start%limit != 0 {
		limit--
	}
	query.Set("per_page", strconv.Itoa(limit))
	query.Set("page", strconv.Itoa(start/limit+1))
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}

func invalid(err error, status int) hosted.Exchange {
	return hosted.Exchange{Invalid: err, Answer: func(graphql.Twist) hosted.Response { return problem(status, http.StatusText(status)) }}
}

func charged(response hosted.Response) bool {
	limited := response.Status == http.StatusForbidden && response.Header.Get("X-RateLimit-Remaining") == "0"
	return !limited && response.Status != http.StatusNotModified && response.Status != http.StatusUnauthorized
}

func checkRequest(r *http.Request, route *routers.Route, params map[string]string) error {
	if version := r.Header.Get("X-GitHub-Api-Version"); version != "" && version != apiVersion {
		return fmt.Errorf("the contract is for API version %s, not %s", apiVersion, version)
	}
	for name := range r.URL.Query() {
		if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("the route has no parameter %s", name)
		}
	}
	options := &openapi3filter.Options{SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	options.WithCustomSchemaErrorFunc(brief)
	return openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
		Request: r, PathParams: params, Route: route, Options: options,
	})
}

// brief leaves out the schema and value, which kin-openapi prints in full.
func brief(err *openapi3.SchemaError) string {
	return fmt.Sprintf("at /%s: %s", strings.Join(err.JSONPointer(), "/"), err.Reason)
}

func (v *vendor) checkResponse(operation *openapi3.Operation, response hosted.Response) error {
	if response.Status == http.StatusNotImplemented {
		return errors.New(string(response.Body))
	}
	declared := operation.Responses.Status(response.Status)
	if declared == nil {
		if slices.Contains(undeclared, response.Status) {
			return nil
		}
		return fmt.Errorf("the route never answers %d", response.Status)
	}
	content := declared.Value.Content.Get("application/json")
	if content == nil {
		if len(response.Body) > 0 && response.Status != http.StatusFound {
			return fmt.Errorf("a %d has no body", response.Status)
		}
		return nil
	}
	schema, records := content.Schema.Value, []json.RawMessage{response.Body}
	if schema.Type.Is(openapi3.TypeArray) {
		schema, records = schema.Items.Value, nil
		if json.Unmarshal(response.Body, &records) != nil || records == nil {
			return errors.New("the body is not an array")
		}
	}
	for _, record := range records {
		if err := v.valid.check(schema, record); err != nil {
			return err
		}
	}
	return nil
}

// validRecords remembers what has passed, since a poll returns the same records again and again.
type validRecords struct{ passed sync.Map }

func (v *validRecords) check(schema *openapi3.Schema, record []byte) error {
	key := struct {
		schema *openapi3.Schema
		digest [sha256.Size]byte
	}{schema, sha256.Sum256(record)}
	if _, ok := v.passed.Load(key); ok {
		return nil
	}
	var value any
	if err := json.Unmarshal(record, &value); err != nil {
		return err
	}
	if err := schema.VisitJSON(value, openapi3.VisitAsResponse(), openapi3.SetSchemaErrorMessageCustomizer(brief)); err != nil {
		return err
	}
	v.passed.Store(key, true)
	return nil
}

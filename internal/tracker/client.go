package tracker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"podium/internal/model"
)

const (
	requestTimeout = time.Minute
	maxResponse    = 64 << 20
)

// Client sends a tracker's requests within its limits.
type Client struct {
	// Name is the vendor's, for messages.
	Name   string
	Header http.Header
	// Token is sent after Scheme, as the Authorization.
	Scheme string
	Token  Token
	Gate   *Gate
	// Gauge reads what a response says of the vendor's limits.
	Gauge func(*Response) Reading
}

// Token returns the one that is good now.
type Token func(context.Context) (string, error)

type refusedKey struct{}

// Refused is the token that the tracker has just refused, if that is why a Token is asked, or else "".
func Refused(ctx context.Context) string {
	token, _ := ctx.Value(refusedKey{}).(string)
	return token
}

// Request is one to the API.
type Request struct {
	Method, URL string
	// Body, if set, is sent as JSON.
	Body any
	ETag string
	// Writes says that it changes something.
	Writes bool
}

// Response is an answer that is no rate limit and no refusal of the token.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request once, and again only if its token was refused and there is another.
// During a cool-down it fails at once, and sends nothing.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	leave, err := c.Gate.enter(ctx, r.Writes)
	if err != nil {
		return nil, err
	}
	defer leave()
	if until := c.Gate.CoolUntil(); !until.IsZero() {
		return nil, c.limited(until)
	}
	token, err := c.Token(ctx)
	if err != nil {
		return nil, err
	}
	response, err := c.try(ctx, r, token)
	if !model.HasCode(err, CodeAuth) {
		return response, err
	}
	// A request that was refused did nothing, so even a write can be repeated.
	renewed, err := c.Token(context.WithValue(ctx, refusedKey{}, token))
	if err != nil {
		return nil, err
	} else if renewed == token {
		return nil, c.Unauthorized()
	}
	return c.try(ctx, r, renewed)
}

func (c *Client) try(ctx context.Context, r Request, token string) (*Response, error) {
	response, err := c.send(ctx, r, token)
	if cause := context.Cause(ctx); err != nil && cause != nil {
		return nil, cause
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, model.Errorf(CodeRequest, "cannot reach %s: %v", c.Name, err)
	}
	if until := c.Gate.note(response, c.Gauge(response)); !until.IsZero() {
		return nil, c.limited(until)
	}
	if response.Status == http.StatusUnauthorized {
		return nil, c.Unauthorized()
	}
	return response, nil
}

// Unauthorized is the error for a token that the tracker does not take.
func (c *Client) Unauthorized() error {
	return &model.Error{Code: CodeAuth, Path: "tracker.provider.token", Message: c.Name + " refuses the token, which may have expired or been revoked; give a new one"}
}

func (c *Client) limited(until time.Time) error {
	return model.Errorf(CodeRateLimited, "%s's rate limit is reached; the next request waits until %s", c.Name, until.Format(time.TimeOnly))
}

func (c *Client) send(ctx context.Context, r Request, token string) (*Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = json.Marshal(r.Body); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, c.Header)
	if token != "" {
		request.Header.Set("Authorization", c.Scheme+token)
	}
	request.Header.Set("User-Agent", "podium")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if r.ETag != "" {
		request.Header.Set("If-None-Match", r.ETag)
	}
	response, err := sameHost.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse))
	return &Response{Status: response.StatusCode, Header: response.Header, Body: text}, err
}

// sameHost follows no redirect that leaves the API, or that turns a write into a read which then seems to succeed.
var sameHost = &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0]; len(earlier) > 5 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}}

// StatusError is an answer that is no success.
type StatusError struct {
	Status int
	cause  *model.Error
}

func (e *StatusError) Error() string { return e.cause.Message }
func (e *StatusError) Unwrap() error { return e.cause }

// HasStatus reports whether err is an answer with one of some statuses.
func HasStatus(err error, statuses ...int) bool {
	failed, ok := errors.AsType[*StatusError](err)
	return ok && slices.Contains(statuses, failed.Status)
}

// Decode reads a successful response into a value, if that is not nil.
func (c *Client) Decode(r *Response, into any) error {
	if r.Status >= http.StatusMultipleChoices {
		var said struct{ Message string }
		_ = json.Unmarshal(r.Body, &said)
		text := fmt.Sprintf("%s answered %d %s", c.Name, r.Status, http.StatusText(r.Status))
		if said.Message != "" && said.Message != http.StatusText(r.Status) {
			text += ": " + model.Clip(said.Message, 300)
		}
		return &StatusError{Status: r.Status, cause: &model.Error{Code: CodeStatus, Message: text}}
	}
	if into == nil {
		return nil
	}
	if err := json.Unmarshal(r.Body, into); err != nil {
		return model.Errorf(CodeResponse, "%s's answer cannot be read: %v", c.Name, err)
	}
	return nil
}

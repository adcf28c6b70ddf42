// Package hosted is what the test servers for hosted trackers share: a loopback listener that logs requests,
// injects faults, and fails the test when either side breaks the vendor's contract.
package hosted

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"podium/test/hosted/graphql"
)

// Vendor is one service behind a Front.
type Vendor interface {
	// Read checks a request against the contract and describes it in call. It changes nothing.
	Read(r *http.Request, call *Request) Exchange
	// Unauthorized is the answer to a bad credential.
	Unauthorized() Response
}

// Exchange is a request that has been read and not yet answered.
type Exchange struct {
	// Invalid is how the request breaks the contract. Answer then gives the vendor's error.
	Invalid error
	Answer  func(graphql.Twist) Response
}

// Response is a vendor's answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Cost is what the request took from the quota: 1 for REST, or GraphQL points.
	Cost int
	// Violations are how the answer breaks the contract, or what the server lacks.
	Violations []error
}

// JSON builds a response. It panics on a value that has no JSON form.
func JSON(status int, value any) Response {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return Response{Status: status, Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}}, Body: body}
}

// Front is the part of a test server that is the same for every vendor. It is safe for concurrent use.
type Front struct {
	t    testing.TB
	http *httptest.Server

	mu      sync.Mutex
	clock   func() time.Time
	ahead   time.Duration
	changed chan struct{}
	log     []Request
	armed   []*Armed
	invalid int // how many invalid requests are still expected
}

// Listen takes a loopback port until the test ends, and returns its URL. Nothing is answered before Serve.
func Listen(t testing.TB) (*Front, string) {
	f := &Front{t: t, http: httptest.NewUnstartedServer(nil), clock: time.Now, changed: make(chan struct{})}
	t.Cleanup(func() {
		f.http.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.invalid > 0 {
			t.Errorf("%d expected invalid requests never arrived", f.invalid)
		}
	})
	return f, "http://" + f.http.Listener.Addr().String()
}

// Serve starts answering for a vendor.
func (f *Front) Serve(vendor Vendor) {
	f.http.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.handle(vendor, w, r) })
	f.http.Start()
}

// ExpectInvalid lets the next n invalid requests have the vendor's error without failing the test.
// The test fails if fewer arrive.
func (f *Front) ExpectInvalid(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.invalid += n
}

func (f *Front) handle(vendor Vendor, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	call := Request{
		At: f.Now(), Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: string(body), Page: 1,
	}
	exchange := vendor.Read(r, &call)
	if exchange.Invalid != nil && !f.excuse() {
		f.t.Errorf("invalid request %s: %v", call, exchange.Invalid)
	}

	fault, until := f.strike(&call)
	if fault.before != nil {
		fault.before()
	}
	var response Response
	if fault.instead != nil {
		response = fault.instead(vendor, call, until)
	} else {
		if fault.mangle != nil {
			r.Header.Del("If-None-Match") // a 304 has no body to spoil
		}
		response = exchange.Answer(fault.twist)
	}
	for _, violation := range response.Violations {
		f.t.Errorf("answering %s: %v", call, violation)
	}
	if fault.mangle != nil {
		response.Body = fault.mangle(response.Body)
		response.Header.Del("ETag") // it stands for the good body
	}

	// The log comes first, so that a client which has its answer finds its request there.
	call.Cost, call.Charged = response.Cost, response.Cost > 0
	if fault.drop {
		f.record(call)
		drop(w)
		return
	}
	call.Status = response.Status
	f.record(call)
	maps.Copy(w.Header(), response.Header)
	w.Header().Set("Date", f.Now().UTC().Format(http.TimeFormat))
	w.WriteHeader(call.Status)
	_, _ = w.Write(response.Body) // a client that has hung up needs no answer
}

func (f *Front) excuse() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.invalid == 0 {
		return false
	}
	f.invalid--
	return true
}

// drop hangs up inside the headers. Before the first byte, net/http's client would repeat a GET unseen.
func drop(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n")
	_ = conn.Close()
}

package web

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"podium/internal/desk"
)

// With many agents, some count changes all the time. A client that asks often then gets the last answer, while the next
// is made beside the requests: from answerRenewal on, and for at most answerLife. An answer never outlasts its stage.
const (
	answerRenewal = 400 * time.Millisecond
	answerLife    = 500 * time.Millisecond
)

// stateAnswer is the last body of /api/v1/state.
type stateAnswer struct {
	last     atomic.Pointer[encodedState]
	renewing atomic.Bool
}

type encodedState struct {
	body  []byte
	stage desk.Stage
	at    time.Time
}

func (s *Server) serveState(a *api) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		answer, err := s.currentState()
		if err != nil {
			writeFailure(w, a.failureOf(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
		_, _ = w.Write(answer.body)
		s.renew(answer)
	}
}

func (s *Server) currentState() (*encodedState, error) {
	stage, err := s.desk.Stage()
	if err != nil {
		return nil, err
	}
	last := s.answer.last.Load()
	if last == nil || last.stage != stage || time.Since(last.at) > answerLife {
		return s.encodeState(stage)
	}
	return last, nil
}

func (s *Server) renew(last *encodedState) {
	if time.Since(last.at) > answerRenewal && !s.answer.renewing.Swap(true) {
		go func() {
			defer s.answer.renewing.Store(false)
			_, _ = s.encodeState(last.stage) // If it fails, a request soon does too, and says why.
		}()
	}
}

type encodedKey struct{}

// encodeState takes a stage that was read before it, so that its answer is no older than that.
func (s *Server) encodeState(stage desk.Stage) (*encodedState, error) {
	answer := &encodedState{stage: stage, at: time.Now()}
	view, err := s.desk.View()
	if err != nil {
		return nil, err
	}
	answer.body, err = desk.PerView(view, encodedKey{}, func() ([]byte, error) {
		st, err := s.stateOf(view)
		if err != nil {
			return nil, err
		}
		return json.Marshal(st)
	})
	if err == nil {
		s.answer.last.Store(answer)
	}
	return answer, err
}

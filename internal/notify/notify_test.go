package notify

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/workflow"
)

func TestARedirectCountsOnlyIfTheNoticeFollowsIt(t *testing.T) {
	for status, arrives := range map[int]bool{http.StatusMovedPermanently: false, http.StatusPermanentRedirect: true} {
		var arrived atomic.Bool
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/old" {
				http.Redirect(w, r, "/new", status)
			} else {
				arrived.Store(r.ContentLength > 0)
			}
		}))
		defer hook.Close()
		target := workflow.Notify{URL: hook.URL + "/old"}
		courier := &Courier{Project: new(project.Project), Targets: []workflow.Notify{target}, Log: slog.New(slog.DiscardHandler)}
		err := courier.Deliver(t.Context(), &model.Notice{Target: Digest(target), Message: "parked"})
		if arrived.Load() != arrives || (err == nil) != arrives {
			t.Errorf("after %d, arrived is %t and the error is %v", status, arrived.Load(), err)
		}
	}
}

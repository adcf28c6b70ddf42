package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/workflow"
)

const webhooks = "/webhooks/"

// serveWebhook takes a delivery only as word that the tracker is worth reading now.
// Nothing in it is believed, so one that is repeated, late or lost does no harm.
func (s *Server) serveWebhook(w http.ResponseWriter, r *http.Request) {
	view, err := s.desk.View()
	if err != nil {
		refuse(w, r, http.StatusInternalServerError, model.CodeInternal, "the store cannot be read")
		return
	}
	tracker, fromLinear := &view.Workflow.Tracker, r.URL.Path == webhooks+workflow.Linear
	if tracker.WebhookSecret == "" || fromLinear == tracker.OnGitHub() {
		refuse(w, r, http.StatusNotFound, model.CodeNotFound, "this project takes no such webhook; it needs that tracker, and tracker.provider.webhook_secret")
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		refuse(w, r, http.StatusRequestEntityTooLarge, model.CodeTooLarge, "the body is past the limit of 8 MiB, or was cut off")
		return
	}
	signature := strings.TrimPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	if fromLinear {
		signature = r.Header.Get("Linear-Signature")
	}
	mac := hmac.New(sha256.New, []byte(tracker.WebhookSecret))
	mac.Write(body)
	if !hmac.Equal([]byte(signature), hex.AppendEncode(nil, mac.Sum(nil))) || fromLinear && isStale(body) {
		refuse(w, r, http.StatusUnauthorized, "bad_signature", "the delivery is not signed with tracker.provider.webhook_secret, or is more than a minute old")
		return
	}
	if _, err := control.Refresh(s.desk.Project); err != nil {
		refuse(w, r, http.StatusInternalServerError, model.CodeInternal, "the store cannot be written")
		return
	}
	writeJSON(w, http.StatusOK, none{})
}

func isStale(body []byte) bool {
	var delivery struct{ WebhookTimestamp int64 }
	return json.Unmarshal(body, &delivery) != nil || time.Since(time.UnixMilli(delivery.WebhookTimestamp)).Abs() > time.Minute
}

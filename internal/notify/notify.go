// Package notify tells a person what happened, through the outbox: a notice is
// stored with the decision that caused it, and sent until it arrives.
package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

const (
	sendTimeout = 15 * time.Second
	// maxTries spreads, with the outbox's doubling wait, over about six hours.
	maxTries = 80
	// maxMessage keeps a notice within Discord's 2,000 characters.
	maxMessage = 1500
)

// Digest names a target in the store, since its URL is a secret.
func Digest(target workflow.Notify) string {
	if target.Digest != "" {
		return target.Digest
	}
	sum := sha256.Sum256([]byte(target.URL + "\x00" + target.Command))
	return hex.EncodeToString(sum[:8])
}

// Enqueue stores a notice for each target that wants the occasion.
func Enqueue(tx *store.Tx, wf *workflow.Workflow, occasion workflow.Occasion, notice model.Notice) error {
	notice.Occasion, notice.Message = string(occasion), model.Clip(notice.Message, maxMessage)
	for _, target := range wf.Notify {
		if slices.Contains(target.On, occasion) {
			notice.Target = Digest(target)
			if err := tx.Enqueue(notice); err != nil {
				return err
			}
		}
	}
	return nil
}

// Courier delivers a project's notifications.
type Courier struct {
	Project *project.Project
	// Targets are fixed for the scheduler's life, since a command runs on the host.
	Targets []workflow.Notify
	Log     *slog.Logger
}

// Takes implements outbox.Courier.
func (c *Courier) Takes(notice *model.Notice) bool { return notice.Write == nil }

// Deliver implements outbox.Courier. A notice whose target has left the workflow is dropped.
func (c *Courier) Deliver(ctx context.Context, notice *model.Notice) error {
	i := slices.IndexFunc(c.Targets, func(t workflow.Notify) bool { return Digest(t) == notice.Target })
	if i < 0 {
		return nil
	}
	// A send that is under way is finished: cutting it short would repeat it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	err := c.send(ctx, c.Targets[i], notice)
	if err != nil {
		c.Log.Warn("a notification was not delivered", "target", fmt.Sprintf("notify[%d]", i), "try", notice.Tries+1, "error", err)
	}
	if notice.Tries+1 >= maxTries {
		return nil
	}
	return err
}

// payload is one body that Slack, Discord and a program can all read.
type payload struct {
	*model.Notice
	Project string `json:"project"`
	// Text is for Slack, and Content for Discord; neither lets an issue's words ping anyone.
	Text     string `json:"text"`
	Content  string `json:"content"`
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (c *Courier) send(ctx context.Context, target workflow.Notify, notice *model.Notice) error {
	body, err := json.Marshal(payload{Notice: notice, Project: c.Project.Dir, Text: slackEscaper.Replace(notice.Message), Content: notice.Message})
	if err != nil {
		return err
	}
	key := c.Project.ID() + "-" + strconv.FormatInt(notice.ID, 10)
	if target.Command != "" {
		env := append(os.Environ(), "PODIUM_EVENT="+notice.Occasion, "PODIUM_EVENT_ID="+key, "PODIUM_ISSUE_IDENTIFIER="+notice.Issue,
			"PODIUM_MESSAGE="+strings.ReplaceAll(notice.Message, "\x00", ""))
		spec := proc.Spec{Args: proc.Shell(target.Command), Dir: c.Project.Dir, Env: env}
		return c.Project.Host.NewGroup().Run(ctx, spec, bytes.NewReader(append(body, '\n')), io.Discard)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // The whole error would show the URL, which is a secret.
	}
	defer response.Body.Close()
	if response.Request.Method != http.MethodPost {
		return errors.New("it redirects to an address that is fetched without the notice; use that address")
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + response.Status)
	}
	return nil
}

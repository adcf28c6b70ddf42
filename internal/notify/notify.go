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
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

const (
	sendTimeout = 15 * time.Second
	// maxTries spreads, with a doubling wait of at most maxWait, over about six hours.
	maxTries = 80
	maxWait  = 5 * time.Minute
	// maxMessage keeps a notice within Discord's 2,000 characters.
	maxMessage = 1500
)

func digest(target workflow.Notify) string {
	sum := sha256.Sum256([]byte(target.URL + "\x00" + target.Command))
	return hex.EncodeToString(sum[:8])
}

// Enqueue stores a notice for each target that wants the occasion.
func Enqueue(tx *store.Tx, wf *workflow.Workflow, occasion workflow.Occasion, notice model.Notice) error {
	notice.Occasion, notice.Message = string(occasion), model.Clip(notice.Message, maxMessage)
	for _, target := range wf.Notify {
		if slices.Contains(target.On, occasion) {
			notice.Target = digest(target)
			if err := tx.Enqueue(notice); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sender empties a project's outbox.
type Sender struct {
	Project *project.Project
	// Targets are fixed for the scheduler's life, since a command runs on the host.
	Targets []workflow.Notify
	Log     *slog.Logger
}

// Run sends notices as they come due, until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	for ctx.Err() == nil {
		// A send that is under way is finished: cutting it short would repeat it.
		err := s.Project.Store.Until(ctx, func() (bool, error) { return false, s.Drain(ctx) })
		if ctx.Err() == nil {
			s.Log.Warn("cannot read the outbox", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(sendTimeout):
			}
		}
	}
}

// Drain sends what is due, each target's notices in order, and starts no more once ctx ends.
func (s *Sender) Drain(ctx context.Context) error {
	for ctx.Err() == nil {
		notices, err := store.Get(s.Project.Store, (*store.Tx).Outbox)
		notices = slices.DeleteFunc(notices, func(n *model.Notice) bool { return n.DueAt.After(time.Now()) })
		if err != nil || len(notices) == 0 {
			return err
		}
		errs := make([]error, len(notices))
		var sending sync.WaitGroup
		for i, notice := range notices {
			sending.Go(func() { errs[i] = s.deliver(context.WithoutCancel(ctx), notice) })
		}
		sending.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sender) deliver(ctx context.Context, notice *model.Notice) error {
	var err error
	// A notice whose target has left the workflow is dropped.
	if i := slices.IndexFunc(s.Targets, func(t workflow.Notify) bool { return digest(t) == notice.Target }); i >= 0 {
		ctx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		if err = s.send(ctx, s.Targets[i], notice); err != nil {
			s.Log.Warn("a notification was not delivered", "target", fmt.Sprintf("notify[%d]", i), "try", notice.Tries+1, "error", err)
		}
	}
	return s.Project.Store.Update(func(tx *store.Tx) error {
		if err == nil || notice.Tries+1 >= maxTries {
			return tx.Dequeue(notice.ID)
		}
		return tx.Postpone(notice.ID, tx.Now.Add(min(maxWait, time.Second<<min(notice.Tries, 10))))
	})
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

func (s *Sender) send(ctx context.Context, target workflow.Notify, notice *model.Notice) error {
	body, err := json.Marshal(payload{Notice: notice, Project: s.Project.Dir, Text: slackEscaper.Replace(notice.Message), Content: notice.Message})
	if err != nil {
		return err
	}
	key := s.Project.ID() + "-" + strconv.FormatInt(notice.ID, 10)
	if target.Command != "" {
		env := append(os.Environ(), "PODIUM_EVENT="+notice.Occasion, "PODIUM_EVENT_ID="+key, "PODIUM_ISSUE_IDENTIFIER="+notice.Issue,
			"PODIUM_MESSAGE="+strings.ReplaceAll(notice.Message, "\x00", ""))
		spec := proc.Spec{Args: proc.Shell(target.Command), Dir: s.Project.Dir, Env: env}
		return s.Project.Host.NewGroup().Run(ctx, spec, bytes.NewReader(append(body, '\n')), io.Discard)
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
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + response.Status)
	}
	return nil
}

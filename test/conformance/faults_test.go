package conformance

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"podium/internal/model"
	"podium/test/scripted"
)

func TestFailedTurnIsTheIssuesOwnAndTheNextOneWorks(t *testing.T) {
	script := func(r scripted.Request) scripted.Reply {
		if r.Message() == "false" {
			return scripted.Fail(http.StatusBadRequest)
		}
		return obey(r)
	}
	forEachKind(t, script, func(t *testing.T, r *rig) {
		session := r.start()
		_, err := session.Turn(r.ctx, "false")
		if _, isFault := errors.AsType[*model.Fault](err); err == nil || isFault {
			t.Fatalf("got %#v, want a plain error", err)
		}
		r.turn(session, "true")
	})
}

// firstError is that of starting the agent, or else of its first turn.
func (r *rig) firstError() error {
	session, err := r.kind.Start(r.ctx, r.launch)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Turn(r.ctx, "true")
	return err
}

func TestMissingProgram(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		r.launch.Command = "no-such-agent"
		if fault := r.wantCause(r.firstError(), model.CauseMissing); !strings.Contains(fault.Message, "no-such-agent") {
			t.Errorf("the message does not name the program: %s", fault.Message)
		}
	})
}

func TestFailedHandshakeShowsStandardError(t *testing.T) {
	for name, command := range map[string]string{
		"exit": "echo bad flag >&2; exit 2 #",
		"hang": "echo bad flag >&2; sleep 600 #",
	} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, obey, func(t *testing.T, r *rig) {
				r.launch.Command, r.launch.ReadTimeout = command, 250*time.Millisecond
				if fault := r.wantCause(r.firstError(), model.CauseStart); !strings.Contains(fault.Message, "bad flag") {
					t.Errorf("got %s", fault.Message)
				}
			}, usesModel)
		})
	}
}

func TestModelFailuresAreTheWorldsFault(t *testing.T) {
	for name, c := range map[string]struct {
		reply scripted.Reply
		want  model.Cause
	}{
		"401": {scripted.Fail(http.StatusUnauthorized), model.CauseLogin},
		"403": {scripted.Fail(http.StatusForbidden), model.CauseLogin},
		"429": {scripted.Fail(http.StatusTooManyRequests), model.CauseQuota},
		"500": {scripted.Fail(http.StatusInternalServerError), model.CauseOutage},
		"503": {scripted.Fail(http.StatusServiceUnavailable), model.CauseOutage},
		"cut": {scripted.Cut(), model.CauseOutage},
	} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, always(c.reply), func(_ *testing.T, r *rig) { r.wantCause(r.firstError(), c.want) }, usesModel)
		})
	}
}

func TestRefusedConnectionIsAnOutage(t *testing.T) {
	forEachKind(t, obey, func(_ *testing.T, r *rig) {
		r.model.Close()
		r.wantCause(r.firstError(), model.CauseOutage)
	}, usesModel)
}

func TestMissingKeyIsALoginFault(t *testing.T) {
	forEachKind(t, obey, func(_ *testing.T, r *rig) {
		r.launch.Host.Environ = slices.DeleteFunc(r.launch.Host.Environ, func(pair string) bool { return strings.HasSuffix(pair, "="+scripted.Key) })
		r.wantCause(r.firstError(), model.CauseLogin)
	}, usesModel)
}

func TestRefusedLoginFailsEarlyUnderDefaultRetries(t *testing.T) {
	forEachKind(t, always(scripted.Fail(http.StatusUnauthorized)), func(t *testing.T, r *rig) {
		r.install(scripted.DefaultRetries)
		r.wantCause(r.firstError(), model.CauseLogin)
		if n := len(r.model.Requests()); (n > 1) != r.can(retriesLogin) || n > 4 {
			t.Errorf("made %d requests", n)
		}
	}, usesModel)
}

func TestQuotaFailsAtOnceWithItsReset(t *testing.T) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	forEach(t, always(scripted.OutOfQuota(reset)), func(t *testing.T, r *rig) {
		r.install(scripted.DefaultRetries)
		fault := r.wantCause(r.firstError(), model.CauseQuota)
		if fault.ResetsAt.Equal(reset) != r.can(statesQuotaReset) {
			t.Errorf("resets at %v; the model said %v", fault.ResetsAt, reset)
		}
	}, func(s subject) bool { return s.can(usesModel) && !s.can(waitsOutQuota) })
}

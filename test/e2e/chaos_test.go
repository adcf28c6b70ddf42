package e2e

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"podium/internal/model"
	"podium/internal/review"
)

var (
	kills = flag.Int("kills", 12, "how often TestChaos kills the scheduler")
	seed  = flag.Uint64("seed", 1, "the seed of TestChaos and TestMergeQueueProperties")
)

// chaosAgent tells the witness when it starts, and of each file that it has
// written. A detached child keeps its connection, so the witness sees when all of
// it has gone. Its first turn fails the check; a title "bad" always does.
const chaosAgent = `
exec 9<>/dev/tcp/%s
echo "start $PODIUM_ISSUE_IDENTIFIER" >&9
setsid env -i sleep 600 >/dev/null 2>&1 &
mkdir -p "$PODIUM_ISSUE_IDENTIFIER"
prompt=$(cat)
for step in 1 2 3; do
	file=$PODIUM_ISSUE_IDENTIFIER/$PODIUM_RUN_ID-$RANDOM$RANDOM
	echo "$file" >"$file"
	echo "wrote $file" >&9
	[ $((RANDOM %% 4)) = 0 ] && git add -A && git commit -qm step
	sleep 0.0$((RANDOM %% 6))
done
touch "$PODIUM_ISSUE_IDENTIFIER/broken"
[[ $PODIUM_ISSUE_TITLE != bad && $prompt = *"Podium checked"* ]] && rm "$PODIUM_ISSUE_IDENTIFIER/broken"
exit 0
`

// witness sees the agents from outside Podium.
type witness struct {
	mu       sync.Mutex
	live     map[string]*net.TCPConn
	written  []string
	overlaps []string
	readers  sync.WaitGroup
}

func (w *witness) listen(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		w.readers.Go(func() {
			defer func() { _ = conn.Close() }()
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				verb, subject, _ := strings.Cut(lines.Text(), " ")
				w.mu.Lock()
				if verb == "wrote" {
					w.written = append(w.written, subject)
				} else {
					if earlier := w.live[subject]; earlier != nil && stillHeld(earlier) {
						w.overlaps = append(w.overlaps, subject)
					}
					w.live[subject], _ = conn.(*net.TCPConn)
				}
				w.mu.Unlock()
			}
		})
	}
}

// stillHeld asks the kernel, and not a reader that may lag, whether any process has the other end.
func stillHeld(conn *net.TCPConn) (held bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			held = errors.Is(err, syscall.EAGAIN)
		})
	}
	return held
}

// TestChaos kills the scheduler, and every third time its watchdog too, at random
// moments of work, checks and landings. The sleep in it is the moment of the kill.
func TestChaos(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, 0))
	r := newRig(t, "")
	g := r.newGate()
	w := &witness{live: map[string]*net.TCPConn{}}
	go w.listen(g.listener)
	r.write(r.root+"/agent.sh", fmt.Sprintf(chaosAgent, strings.Replace(g.listener.Addr().String(), ":", "/", 1)))
	r.configure(r.agentSettings("max_runs: 1000, max_concurrent_agents: 4") +
		"checks: ['touch artifact; sleep 0.02; ! ls */broken']\nmax_fix_loops: 1\nreview: {human: false}\nworkspace: {setup: touch furnishing}")
	r.sh("git add -A && git commit -qm Workflow")
	r.write("README.md", "The person's uncommitted edit.\n")

	var good []string
	for kill := range *kills {
		if title := "good"; kill%8 == 3 {
			r.create("bad")
		} else if kill%3 == 2 {
			good = append(good, r.create(title, "--blocked-by", good[random.IntN(len(good))]))
		} else {
			good = append(good, r.create(title))
		}
		scheduler := r.start()
		time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
		if kill%3 == 0 {
			r.killWatchdog(scheduler)
		}
		r.end(scheduler, syscall.SIGKILL, -1)
	}
	r.end(r.start("--until-empty"), nil, 3)
	r.leavesNoProcess()
	r.must(g.listener.Close())
	w.readers.Wait()

	if len(w.overlaps) > 0 {
		t.Errorf("two agents ran at once on %v", w.overlaps)
	}
	files := r.sh("git grep -h -v '^$' main -- 'POD-*' || true")
	for _, card := range r.cards() {
		if landings := r.sh("git rev-list --count --grep '^Podium-Issue: " + card.Identifier + "$' main"); slices.Contains(good, card.Identifier) {
			if r.is(card.Identifier, "done"); landings != "1" {
				t.Errorf("%s landed %s times", card.Identifier, landings)
			}
		} else if r.is(card.Identifier, "parked:checks_failed"); landings != "0" {
			t.Errorf("%s landed with a failing check", card.Identifier)
		} else {
			files += "\n" + r.sh("git grep -h -v '^$' "+*card.Branch+" -- "+card.Identifier)
		}
	}
	for _, file := range w.written {
		if !slices.Contains(strings.Split(files, "\n"), file) {
			t.Errorf("%s was written, and is lost", file)
		}
	}
	if strays := r.sh("git ls-tree -r --name-only main | grep -E 'broken|artifact|furnishing' || true"); strays != "" {
		t.Errorf("main has %s", strays)
	}
	if status := r.sh("git fsck --strict --no-dangling && git status --porcelain"); status != "M README.md" {
		t.Errorf("the person's checkout has:\n%s", status)
	}
	cut := map[model.RunKind]int{}
	for _, attempt := range decode[[]review.Attempt](r, "attempt", "list", "--limit", "1000000") {
		if attempt.Outcome == model.Crashed {
			cut[attempt.Kind]++
		}
	}
	t.Logf("%d kills cut %d work runs and %d landings short; %d issues, %d files written", *kills, cut[model.WorkRun], cut[model.LandRun], *kills, len(w.written))
	if cut[model.WorkRun] == 0 {
		t.Error("no kill hit a run, so nothing was shown")
	}
}

// killWatchdog kills the scheduler's own child of that name, if it has started.
func (r *rig) killWatchdog(scheduler *daemon) {
	r.sh(fmt.Sprintf(`for pid in $(cat /proc/%d/task/*/children 2>/dev/null); do
		if grep -qa watchdog /proc/$pid/cmdline 2>/dev/null; then kill -9 $pid; fi
	done`, scheduler.Process.Pid))
}

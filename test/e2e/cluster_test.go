package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/review"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/test/postgres"
	"podium/test/scripted"
)

var clusterIssues = flag.Int("cluster-issues", 40, "how many issues the cluster has while its parts are killed")

var databases postgres.Shared

// clusterRig is a project on PostgreSQL, whose code is in a remote that all its hosts reach.
type clusterRig struct {
	*rig
	address, remote string
	// shared is a folder that every agent can write.
	shared string
	db     *store.Store
}

// newCluster's settings go under agent if they are indented. Its agent holds a lock on its issue, and notes if it cannot get it.
func newCluster(t *testing.T, address, settings, agent string) *clusterRig {
	t.Helper()
	lock := `exec 8>"$1/lock$PODIUM_ISSUE_IDENTIFIER"; flock -n 8 || touch "$1/twice"` + "\n"
	c := &clusterRig{rig: newRig(t, "", "agent.sh", lock+agent), address: address}
	c.remote, c.shared = filepath.Join(c.root, "remote.git"), filepath.Join(c.root, "shared")
	c.env = append(c.env, "PODIUM_DATABASE_URL="+address)
	c.configure(c.settings(settings))
	c.sh(fmt.Sprintf("mkdir %s; git add -A; git commit -qm Settings; git clone -q --bare . %s", c.shared, c.remote))
	var err error
	c.db, err = store.Connect(address, new(secret.Redactor))
	c.must(err)
	c.Cleanup(func() {
		_ = c.db.Close()
		if _, err := os.Stat(c.shared + "/twice"); err == nil {
			t.Error("two agents worked on one issue at once")
		}
	})
	return c
}

func (c *clusterRig) settings(more string) string {
	return fmt.Sprintf("database: {url: $PODIUM_DATABASE_URL}\nrepository: {clone_url: %s}\nsandbox: {writable: [%s]}\n"+
		"agent:\n  kind: command\n  command: bash agent.sh %[2]s\n  retry_base_delay_ms: 100\n%s", c.remote, c.shared, more)
}

func ownServer(t *testing.T, addresses ...string) (*postgres.Server, string) {
	t.Helper()
	server, err := postgres.Start(addresses...)
	if errors.Is(err, postgres.ErrNotInstalled) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	address, err := server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return server, address
}

// machine is another host's: a state folder of its own, and no checkout.
func (c *clusterRig) machine(name string) *rig {
	other := *c.rig
	other.repo = filepath.Join(c.root, "machines", name)
	other.env = append(slices.Clone(c.env), "PODIUM_HOME="+other.repo+"-state")
	c.must(os.MkdirAll(other.repo, 0o755))
	return &other
}

// colleague is a machine with a checkout.
func (c *clusterRig) colleague(name string) *rig {
	other := c.machine(name)
	other.sh("git clone -q " + c.repo + " .")
	return other
}

func (c *clusterRig) worker(name string, slots int) *daemon {
	return c.machine(name).background("worker", "--name", name, "--slots", strconv.Itoa(slots))
}

func (c *clusterRig) until(what string, holds func(*store.Tx) (bool, error)) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), c.patience())
	defer cancel()
	if err := c.db.Until(ctx, func() (bool, error) { return store.Get(c.db, holds) }); err != nil {
		c.Fatalf("waiting until %s: %v\n%s", what, err, c.podium("status"))
	}
}

func (c *clusterRig) await(id string, state model.State) *model.Issue {
	c.Helper()
	var issue *model.Issue
	c.until(id+" is in "+string(state), func(tx *store.Tx) (_ bool, err error) {
		issue, err = tx.Issue(id)
		return err == nil && issue.State == state && issue.LiveRun == 0, err
	})
	return issue
}

func (c *clusterRig) awaitDone(count int) {
	c.Helper()
	c.until(fmt.Sprint(count, " are done"), func(tx *store.Tx) (bool, error) {
		done, err := tx.Headings(model.Done)
		return len(done) >= count, err
	})
}

func (c *clusterRig) awaitWorkers(count int) {
	c.Helper()
	c.until("the workers are ready", func(tx *store.Tx) (bool, error) {
		hosts, err := tx.Hosts()
		return len(slices.DeleteFunc(hosts, func(h *model.Host) bool { return h.Slots == 0 || h.Problem != "" })) == count, err
	})
}

func (c *clusterRig) hostsOf(id string) (hosts []string) {
	for _, attempt := range decode[[]review.Attempt](c.rig, "attempt", "list", id) {
		if attempt.Kind == model.WorkRun {
			hosts = append(hosts, attempt.Host)
		}
	}
	return hosts
}

func TestClusterFinishesEachIssueOnceThoughItsPartsAreKilled(t *testing.T) {
	t.Parallel()
	server, address := ownServer(t)
	c := newCluster(t, address, "  max_concurrent_agents: 100\nchecks: ['true']\nreview: {human: false}", `sleep 0.3; echo done >"$PODIUM_ISSUE_IDENTIFIER"`)
	count := *clusterIssues
	c.limit = patience + time.Duration(count)*time.Second
	c.sh(fmt.Sprintf("(echo title; seq %d) >../issues.csv; podium board import ../issues.csv", count))
	leader := c.start("--slots", "0")
	workers := []*daemon{c.worker("one", 2), c.worker("two", 2), c.worker("three", 2)}
	c.awaitWorkers(3)
	standby := c.colleague("standby").start("--slots", "0")

	c.awaitDone(count / 8)
	c.end(workers[0], syscall.SIGKILL, -1)
	c.awaitDone(count / 4)
	c.must(server.Restart())
	c.awaitDone(count / 2)
	// The restart may have had them change places.
	if decode[control.Status](c.rig, "status").Scheduler.Pid != leader.Process.Pid {
		leader, standby = standby, leader
	}
	c.end(leader, syscall.SIGKILL, -1)
	c.awaitDone(count)

	landed := strings.Fields(c.sh("git -C " + c.remote + " log --format='%(trailers:key=Podium-Issue,valueonly)' main"))
	if slices.Sort(landed); len(landed) != count || len(slices.Compact(landed)) != count {
		t.Errorf("%d issues gave these commits: %v", count, landed)
	}
	for _, d := range []*daemon{workers[1], workers[2], standby} {
		c.end(d, syscall.SIGTERM, 0)
		if strings.Contains(d.said(), postgres.Password) {
			t.Errorf("the password is in a log: %s", d.said())
		}
	}
	c.leavesNoProcess()
}

func TestWorkerThatIsCutOffStopsItsAgentsAndItsReturnChangesNothing(t *testing.T) {
	t.Parallel()
	space := fmt.Sprint("podium", os.Getpid())
	link, near, far := "pd"+strconv.Itoa(os.Getpid()), fmt.Sprintf("198.18.%d.1", os.Getpid()%250), fmt.Sprintf("198.18.%d.2", os.Getpid()%250)
	if out, err := exec.Command("ip", "netns", "add", space).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace, which takes root and iproute2: %v %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("ip", "netns", "delete", space).Run() })
	ip := func(commands ...string) {
		for _, command := range commands {
			if out, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput(); err != nil {
				t.Fatalf("ip %s: %v %s", command, err, out)
			}
		}
	}
	ip("link add "+link+" type veth peer name wire netns "+space, "addr add "+near+"/30 dev "+link, "link set "+link+" up",
		"-n "+space+" addr add "+far+"/30 dev wire", "-n "+space+" link set wire up", "-n "+space+" link set lo up")
	_, address := ownServer(t, near)
	c := newCluster(t, address, "", `if mkdir "$1/first"; then echo cut >work; echo >"$1/working"; sleep 600; else echo other >work; fi`)
	c.sh("mkfifo " + c.shared + "/working")
	scheduler := c.start("--slots", "0")
	remote := c.machine("cut")
	remote.env, remote.within = append(remote.env, "PODIUM_DATABASE_URL="+strings.Replace(address, "127.0.0.1", near, 1)), space
	cut := remote.background("worker", "--name", "cut")
	id := c.create("Work")
	c.sh("cat " + c.shared + "/working")
	other := c.worker("other", 1)
	c.awaitWorkers(2)

	ip("-n " + space + " link set wire down")
	began := time.Now()
	before := c.await(id, model.Review)
	t.Logf("it was finished elsewhere %s after the cut", time.Since(began).Round(time.Second))
	c.contains(cut.said(), "cut off from the cluster")
	ip("-n " + space + " link set wire up")
	c.awaitWorkers(2)
	c.end(cut, syscall.SIGTERM, 0)

	after := c.await(id, model.Review)
	if hosts := c.hostsOf(id); after.Work.Head != before.Work.Head || !after.UpdatedAt.Equal(before.UpdatedAt) || !slices.Equal(hosts, []string{"cut", "other"}) {
		t.Errorf("it ran on %v, and was\n%+v\nand is\n%+v", hosts, before, after)
	}
	c.contains(c.podium("diff", id), "+other")
	c.end(other, syscall.SIGTERM, 0)
	c.end(scheduler, syscall.SIGTERM, 0)
}

func TestWorkMovesBetweenHostsAndAPersonOnAThirdDecides(t *testing.T) {
	t.Parallel()
	g, err := newGate()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = g.listener.Close() }()
	c := newCluster(t, databases.Database(t), "  env: [PODIUM_DATABASE_URL]\nchecks: [echo checked here]", `prompt=$(cat); env >env
case $PODIUM_ISSUE_TITLE:$prompt in
asks:*Tabs*) echo answered >>asks ;;
asks:*) echo asked >>asks; "$PODIUM_BIN" tool ask "Which?" ;;
slow:*Enough*) echo steered >>slow ;;
slow:* | doomed:*) echo begun >>"$PODIUM_ISSUE_TITLE"; `+g.script("here")+` ;;
stacked:*) cat asks slow >stacked ;;
*) touch "$PODIUM_ISSUE_TITLE" ;;
esac; rm env; ! env | grep -q `+postgres.Password)
	scheduler := c.start("--slots", "0")
	asks := c.create("asks")
	c.until("it waits", func(tx *store.Tx) (bool, error) { revision, err := tx.LastWorkflow(); return revision > 0, err })
	c.contains(c.podium("why", asks), "waits for a worker")
	one := c.worker("one", 2)
	c.await(asks, model.Parked)
	c.contains(c.machine("twin").exits(1, "worker", "--name", "one"), "has a live host named one")

	// A worker that drains finishes what it has, and takes no more.
	slow := c.create("slow")
	waiting := c.arrives(g)
	c.contains(c.podium("status"), "one", "1 of 2 slots", "heard", "scheduler")
	c.must(one.Process.Signal(syscall.SIGTERM))
	c.awaitWorkers(0)
	c.podium("answer", asks, "Tabs")
	c.podium("steer", slow, "Enough")
	waiting.release()
	c.end(one, nil, 0)
	c.is(asks, "todo")

	two, three := c.worker("two", 1), c.worker("three", 1)
	stacked := c.create("stacked", "--blocked-by", asks+","+slow)
	c.await(stacked, model.Review)
	person := c.colleague("person")
	c.contains(person.podium("diff", stacked), "+asked\n+answered\n+begun\n+steered")
	c.contains(person.podium("review", stacked, "--json"), "checked here")

	// A worker that is killed and comes back saves what its agent had done. Cancelling reaches it.
	doomed := c.create("doomed")
	waiting = c.arrives(g)
	victim, name := two, c.hostsOf(doomed)[0]
	if name == "three" {
		victim, three = three, two
	}
	c.end(victim, syscall.SIGKILL, -1)
	c.must(waiting.gone())
	two = c.worker(name, 1)
	waiting = c.arrives(g)
	person.podium("cancel", doomed)
	c.must(waiting.gone())
	c.await(doomed, model.Cancelled)
	c.contains(person.podium("diff", doomed), "+begun\n+begun")

	parent := c.create("parent", "--backlog")
	c.create("left", "--parent", parent)
	c.create("right", "--parent", parent)
	person.podium("team", "run", "--issue", parent)
	person.podium("approve", "--all")
	c.contains(c.sh("git -C "+c.remote+" ls-tree --name-only main"), "asks", "slow", "stacked", "left", "right")
	c.contains(c.podium("workflow", "history"), "WORKFLOW.md")
	for _, d := range []*daemon{two, three, scheduler} {
		c.end(d, syscall.SIGTERM, 0)
	}
}

func TestRealAgentOnAWorkerKeepsItsConversationAndItsBudget(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", "")
	c.configure(strings.Replace(c.settings("budget: {issue_tokens: 5000}\nnotify: [{url: $HOOK}]"), "kind: command\n  command: bash agent.sh "+c.shared, "kind: codex", 1))
	bare := c.worker("bare", 5)
	server := c.useModel(endless)
	equipped, spare := c.worker("equipped", 1), c.worker("spare", 1)
	hook := newHook(t)
	c.env = append(c.env, "HOOK="+hook.URL)
	scheduler := c.start("--slots", "0")
	c.awaitWorkers(2)
	c.contains(c.podium("status"), "codex", "PATH")
	id := c.create("Never ends")
	c.await(id, model.Parked)
	c.contains(<-hook.heard, "over budget")
	c.podium("retry", id)
	c.await(id, model.Parked)
	c.oneConversation(server)
	if hosts := c.hostsOf(id); len(hosts) != 2 || hosts[0] != hosts[1] || hosts[0] == "bare" || server.Usage().Tokens() > 14*scripted.TokensPerRequest {
		t.Errorf("it ran on %v, and used %d tokens", hosts, server.Usage().Tokens())
	}
	for _, d := range []*daemon{bare, equipped, spare, scheduler} {
		c.end(d, syscall.SIGTERM, 0)
	}
}

// hook takes notifications.
type hook struct {
	*httptest.Server
	heard chan string
}

func newHook(t *testing.T) *hook {
	h := &hook{heard: make(chan string, 100)}
	h.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.heard <- string(body)
	}))
	t.Cleanup(h.Close)
	return h
}

func TestHostOfAnotherVersionIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", "")
	c.must(c.db.Update(func(tx *store.Tx) error {
		_, err := tx.ApplyWorkflow(model.Source{Version: "v0.0.1-other"}, "")
		return err
	}))
	host := c.machine("old")
	c.contains(host.exits(1, "worker"), "the cluster's scheduler is v0.0.1-other")
	c.contains(host.exits(1, "worker", "--database-url", c.address), "PODIUM_DATABASE_URL")
	c.configure("database: {url: '" + c.address + "'}")
	if said := c.exits(1, "board", "list"); !strings.Contains(said, "has a password") || strings.Contains(said, postgres.Password) {
		t.Errorf("a password in the file gives: %s", said)
	}
}

func TestChannelWorkerIsReachedAndKilledFromAnotherHost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", "tr a-z A-Z")
	c.podium("channel", "create", "talk")
	c.podium("channel", "spawn", "talk", "--as", "loud", "--provider", "command")
	other := c.colleague("other")
	other.podium("channel", "send", "talk", "--as", "me", "--to", "loud", "hello")
	c.contains(other.podium("channel", "wait", "talk", "--as", "me", "--from", "loud", "--kind", "message"), "HELLO")
	c.contains(other.exits(1, "channel", "spawn", "talk", "--as", "loud", "--provider", "command"), "already running")
	other.podium("channel", "kill", "talk", "--as", "loud")
	c.sh("flock " + c.stateDir() + "/locks/*/loud true")
	if killed := c.podium("channel", "messages", "talk", "--kind", "killed", "--raw"); strings.Count(killed, `"killed"`) != 1 || !strings.Contains(killed, "explicit-kill") {
		t.Errorf("it ended so: %s", killed)
	}
}

func TestMoveTakesAProjectToPostgreSQLWhole(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", `cat >/dev/null; echo "$PODIUM_ISSUE_TITLE" >>"$PODIUM_ISSUE_TITLE"`)
	clustered := c.settings("")
	c.configure(strings.SplitN(clustered, "\n", 3)[2])
	first, second := c.create("first", "--description", "Ünïcode"), c.create("second")
	c.podium("start", "--until-empty")
	c.podium("board", "comment", first, "--body", "A note")
	c.podium("channel", "create", "talk")
	c.podium("channel", "send", "talk", "--as", "me", "Hello")
	const everything = "podium board export --format json; podium logs POD-1 --json; podium attempt list --json; podium channel messages talk --raw; podium diff POD-2"
	before := c.sh(everything)

	c.configure(clustered)
	c.contains(c.exits(1, "board", "list"), "podium database move")
	c.contains(c.podium("database", "move"), "Moved 2 issues")
	if after := c.colleague("other").sh(everything); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	c.exits(1, "database", "move")

	// With slots, a scheduler is a cluster by itself.
	c.podium("rework", second, "--message", "Again")
	if third := c.create("third"); third != "POD-3" {
		t.Errorf("the next issue is %s", third)
	}
	c.podium("start", "--once")
	c.podium("start", "--until-empty")
	c.podium("approve", "--all")
	c.contains(c.sh("git -C "+c.remote+" show main:first main:second main:third"), "first\nsecond\nsecond\nthird")

	// The board is still found while the file is broken, and is not swapped for an empty one.
	c.configure(clustered + "\nchecks: {")
	c.is(first, "done")
	c.configure("")
	c.contains(c.exits(1, "board", "list"), "board is in PostgreSQL")
}

func TestCommitThatOnlyStacksBlockersReachesOtherHosts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", `case $PODIUM_ISSUE_TITLE in why) echo Because. ;; *) touch "$PODIUM_ISSUE_TITLE" ;; esac`)
	exchange := filepath.Join(c.root, "exchange.git")
	c.configure(strings.Replace(c.settings(""), "$PODIUM_DATABASE_URL", "$PODIUM_DATABASE_URL, checkpoint_url: "+exchange, 1))
	c.sh(fmt.Sprintf("git init -q --bare %s; git commit -qam Exchange; git push -q %s main", exchange, c.remote))
	scheduler, one := c.start("--slots", "0"), c.worker("one", 2)
	why := c.create("why", "--type", "research", "--blocked-by", c.create("left")+","+c.create("right"))
	c.await(why, model.Review)
	c.end(one, syscall.SIGTERM, 0)

	two := c.worker("two", 2)
	c.podium("rework", why, "--message", "Say more.")
	c.until("it has run again", func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(why)
		return err == nil && issue.LiveRun == 0 && issue.State != model.Todo, err
	})
	c.is(why, "review")
	c.end(two, syscall.SIGTERM, 0)
	c.end(scheduler, syscall.SIGTERM, 0)
}

func TestDispatchInAClusterWaitsForAWorker(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", `touch "$PODIUM_ISSUE_TITLE"`)
	c.family("parent", "task")
	c.contains(c.podium("board", "dispatch", "--until-empty"), "dispatched POD-1")
	c.contains(c.podium("diff", "POD-1"), "b/task")
}

func TestCommandThatFindsNoLeaderHandsOverToTheNext(t *testing.T) {
	t.Parallel()
	c := newCluster(t, databases.Database(t), "", `touch "$PODIUM_ISSUE_TITLE"`)
	scheduler, person := c.start(), c.colleague("person")
	id := c.create("change")
	c.await(id, model.Review)
	person.podium("diff", id)

	// The scheduler stands by for a moment, as one does that is about to take over.
	c.must(c.db.ChangeControls(func(controls *model.Controls) { controls.Scheduler.Host = 0 }))
	c.contains(person.podium("approve", id), "landed")
	c.end(scheduler, syscall.SIGTERM, 0)
	c.contains(scheduler.said(), "landing 1 issue")
}

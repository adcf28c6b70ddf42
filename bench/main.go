// Command bench measures Podium's overhead, with a fake agent, and prints a
// Markdown table. Run it from the module's folder:
//
//	go run ./bench -podium PATH [-sortie PATH] [-contrabass PATH] [-trellis PATH] [-gh-symphony PATH] [-rows a,b] [-runs N]
//
// A peer that is given takes turns with Podium in the same run, so that the
// ratio between them holds on any machine. A missed target is printed as missed;
// only work that fails, or was not really done, makes the exit code 1.
//
// To add a row, write a function and list it in rows. To add a peer, implement
// orchestrator, server or messenger and list it in peers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// row is one piece of work, which gives one or more lines of the table.
type row struct {
	name    string
	measure func(context.Context, *suite) ([]result, error)
}

var rows = []row{
	{"floors", floorsRow},
	{"drain-large", drainLarge},
	{"drain-small", drainSmall},
	{"latency-large", latencyLarge},
	{"latency-history", latencyHistory},
	{"idle", idleRow},
	{"agents", agentsRow},
	{"handshakes", handshakesRow},
	{"flood", floodRow},
	{"team", teamRow},
	{"cluster-throughput", clusterThroughput},
	{"cluster-latency", clusterLatency},
	{"report", reportRow},
	{"import", importRow},
	{"commands", commandsRow},
	{"validate", validateRow},
	{"state", stateRow},
	{"pages", pagesRow},
	{"streams", streamsRow},
	{"channel-send", channelSend},
	{"channel-messages", channelMessages},
	{"channel-wait", channelWait},
	{"channel-senders", channelSenders},
	{"channel-host", channelHost},
	{"soak", soakRow},
}

// peers each get a flag of their name, in lower case, for the path of their binary.
var peers = []struct {
	name string
	join func(s *suite, binary string)
}{
	{sortieName, func(s *suite, binary string) { s.orchestrators = append(s.orchestrators, sortie{binary}) }},
	{contrabassName, func(s *suite, binary string) { s.servers = append(s.servers, contrabass{binary}) }},
	{trellisName, func(s *suite, binary string) { s.messengers = append(s.messengers, trellis{binary}) }},
	{ghSymphonyName, func(s *suite, binary string) { s.validators = append(s.validators, validator{ghSymphonyName, binary}) }},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	s, chosen, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	if s.dir, err = os.MkdirTemp("", "podium-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.dir)) }()
	if err := s.buildHelpers(ctx); err != nil {
		return err
	}

	machine := describeMachine(ctx)
	var lines []string
	var failures []error
	for _, r := range chosen {
		log.Print(r.name)
		results, err := r.measure(ctx, s)
		if ctx.Err() != nil {
			failures = append(failures, context.Cause(ctx))
			break
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
		lines = append(lines, tableLines(r.name, results)...)
	}
	fmt.Printf("%s\nRuns: %d. Each figure is a median (min-max).\n\n%s%s", machine, s.runs, tableHead, strings.Join(lines, ""))
	return errors.Join(failures...)
}

func parseFlags() (*suite, []row, error) {
	s := &suite{}
	flag.Func("podium", "`path` of the podium binary (required)", func(path string) (err error) {
		s.podium.binary, err = findBinary(path)
		return err
	})
	for _, peer := range peers {
		flag.Func(strings.ToLower(peer.name), "`path` of a "+peer.name+" binary to compare with", func(path string) error {
			if path == "" {
				return nil
			}
			binary, err := findBinary(path)
			peer.join(s, binary)
			return err
		})
	}
	names := flag.String("rows", "", "comma-separated `names` (default all): "+rowNames())
	flag.IntVar(&s.runs, "runs", 3, "how many times to measure each row")
	flag.DurationVar(&s.soak, "soak", 0, "how long the row soak lasts; without this it is left out")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return nil, nil, fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	case s.podium.binary == "":
		return nil, nil, errors.New("-podium is required; `make bench` builds it and passes it")
	case s.runs < 1:
		return nil, nil, errors.New("-runs must be at least 1")
	}
	chosen, err := chooseRows(*names)
	return s, chosen, err
}

// findBinary gives an absolute path, since every command runs in a scratch folder.
func findBinary(path string) (string, error) {
	found, err := exec.LookPath(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}

func chooseRows(names string) ([]row, error) {
	if names == "" {
		return rows, nil
	}
	var chosen []row
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, rowNames())
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

func rowNames() string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return strings.Join(names, ", ")
}

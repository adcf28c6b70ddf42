package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// untilSignal ends at the first signal. The second ends the process at once; the
// watchdog then ends its agents, and the next start saves their work.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// untilSecondSignal closes first at the first signal, and ends its context at the second.
func untilSecondSignal(ctx context.Context) (_ context.Context, first <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals, drain := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer signal.Stop(signals)
		for _, then := range []func(){func() { close(drain) }, cancel} {
			select {
			case <-signals:
				then()
			case <-ctx.Done():
			}
		}
	}()
	return ctx, drain, cancel
}

// stayAwake keeps two signals from stopping a process that has runs in its care:
// a log reader that has gone, and Ctrl-Z, which would leave agents with no budget.
func stayAwake(log *slog.Logger) (release func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTSTP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var answering sync.WaitGroup
	answering.Go(func() {
		for range signals {
			log.Warn("not suspending, since agents would go on unwatched; Ctrl-C saves their work and stops")
		}
	})
	return func() {
		signal.Stop(signals)
		close(signals)
		answering.Wait()
	}
}

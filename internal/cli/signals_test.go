package cli

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

func TestAWorkerDrainsWhenItsTerminalCloses(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the tests run under nohup")
	}
	ctx, drain, stop := untilSecondSignal(t.Context())
	defer stop()
	if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	if <-drain; ctx.Err() != nil {
		t.Error("the first signal ended its runs")
	}
}

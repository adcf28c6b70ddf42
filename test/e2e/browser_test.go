package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// browser is a Chromium that is logged in to the dashboard. Any complaint on its console fails the test.
type browser struct {
	*rig
	ctx context.Context
	url string
	// provoked excuses the line that Chromium logs for one refusal of the API.
	provoked atomic.Bool
}

func needChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("chromium is not on PATH")
	return ""
}

// browse runs a command that serves, and opens its link.
func (r *rig) browse(args ...string) *browser {
	r.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(needChromium(r.T)), chromedp.UserDataDir(filepath.Join(r.root, "chromium")), chromedp.NoInheritEnv, chromedp.Env(r.env...),
		chromedp.Flag("no-sandbox", os.Getuid() == 0), chromedp.DisableGPU, chromedp.WindowSize(1440, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-domain-reliability", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	api := r.serveAPI(args...)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{rig: r, ctx: ctx, url: api.url}
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			// At the end the server stops first, which cuts the stream.
			if excused := strings.Contains(message.Text, "status of 409") && b.provoked.Swap(false); err == nil && !excused && r.Context().Err() == nil {
				r.Errorf("the console says: %v", message)
			}
		}
	}()
	r.Cleanup(func() { _ = chromedp.Cancel(ctx); stop(); <-read })
	b.visit("/?token=" + api.token)
	return b
}

func act[T any](b *browser, what string, action chromedp.Action[T]) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience/2)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		ctx, cancel := context.WithTimeout(b.ctx, patience/10)
		defer cancel()
		text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText.slice(0, 5000)"))
		b.Fatalf("%s: %v\nThe page says:\n%s", what, err, text)
	}
	return value
}

func (b *browser) visit(path string) { b.Helper(); act(b, "open "+path, chromedp.Navigate(b.url+path)) }

// holds waits until an expression is true. It is tried at each frame, since scrolling and focus change no element.
func (b *browser) holds(expression string) {
	b.Helper()
	act(b, "wait for "+expression, chromedp.Evaluate[bool](
		"new Promise((done) => { const look = () => ("+expression+") ? done(true) : requestAnimationFrame(look); look(); })", chromedp.EvalAwaitPromise))
}

func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// sees waits until an element has a text.
func (b *browser) sees(selector, text string) {
	b.Helper()
	b.holds(fmt.Sprintf("%s?.textContent.includes(%q)", find(selector), text))
}

// click uses the mouse, so it fails on what is covered or out of reach.
func (b *browser) click(selector string) {
	b.Helper()
	b.holds(find(selector) + "?.checkVisibility()")
	at := act(b, "find "+selector, chromedp.Evaluate[[2]float64](`{ const e = `+find(selector)+`; e.scrollIntoView({block: "center", inline: "center"});
		const box = e.getClientRects()[0]; [box.x + box.width/2, box.y + box.height/2] }`))
	act(b, "click "+selector, chromedp.MouseClickXY(at[0], at[1]))
}

// follow clicks a link to another page, and waits for that.
func (b *browser) follow(selector string) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience/2)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, chromedp.Func(func(context.Context, *chromedp.Target) error { b.click(selector); return nil }))
	b.must(err)
}

func (b *browser) press(keys string) { b.Helper(); act(b, "type "+keys, chromedp.KeyEvent(keys)) }

// shortcuts sends each key as one event, as a keyboard does. With press, one that moves the focus to a field would also be typed there.
func (b *browser) shortcuts(keys string) {
	b.Helper()
	for _, key := range strings.Split(keys, "") {
		act[any](b, "press "+key, func(ctx context.Context, _ *chromedp.Target) (any, error) {
			return chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key})
		})
	}
}

func (b *browser) resize(width, height int64) {
	b.Helper()
	act(b, "resize", chromedp.EmulateViewport(width, height))
}

// prefer sets the system's theme to "light" or "dark".
func (b *browser) prefer(theme string) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: theme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	b.must(err)
}

// fitsAPhone checks that no page has to be scrolled sideways on one.
func (b *browser) fitsAPhone(paths ...string) {
	b.Helper()
	b.resize(375, 740)
	for _, path := range paths {
		b.visit(path)
		if width := act(b, "measure", chromedp.Evaluate[int]("document.documentElement.scrollWidth")); width > 375 {
			b.Errorf("%s is %d pixels wide on a phone", path, width)
		}
	}
}

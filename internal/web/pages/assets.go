package pages

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
)

//go:embed assets
var assets embed.FS

// serveAssets serves the styles and scripts, and returns their path. That changes with them, so a browser may keep them for good.
func serveAssets(mux *http.ServeMux) string {
	// An embedded folder cannot fail to be read.
	entries, _ := assets.ReadDir("assets")
	contents, sum := map[string][]byte{}, sha256.New()
	for _, entry := range entries {
		contents[entry.Name()], _ = assets.ReadFile("assets/" + entry.Name())
		sum.Write(contents[entry.Name()])
	}
	// The machine's own table of types may be wrong, and a browser refuses a module of the wrong type.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	prefix := fmt.Sprintf("/assets/%x/", sum.Sum(nil)[:6])
	for name, content := range contents {
		mux.HandleFunc("GET "+prefix+name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", types[path.Ext(name)])
			w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
			_, _ = w.Write(content) // Its client has gone.
		})
	}
	return prefix
}

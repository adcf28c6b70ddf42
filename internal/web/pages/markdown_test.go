package pages

import (
	"strings"
	"testing"
)

func TestMarkdownIsInert(t *testing.T) {
	for source, want := range map[string]string{
		"<script>x</script> *a*":     "<p>&lt;script&gt;x&lt;/script&gt; <em>a</em></p>",
		"![cat](http://cat.invalid)": `<p><a href="http://cat.invalid">Image: cat</a></p>`,
		"[a](javascript:x)":          `<p><a href="">a</a></p>`,
		"<javascript:x>":             `<p><a href="">javascript:x</a></p>`,
		"a&#x202e;b\x1b[2J":          `<p>a\u202eb\x1b[2J</p>`,
		"| a | <b> |\n|---|---|\n":   "<pre><code>| a | &lt;b&gt; |\n|---|---|\n</code></pre>",
	} {
		var got strings.Builder
		if err := markdown(source).Render(t.Context(), &got); err != nil || strings.TrimSpace(got.String()) != want {
			t.Errorf("%q became %q, %v", source, &got, err)
		}
	}
}

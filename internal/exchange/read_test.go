package exchange

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"podium/internal/model"
)

func TestEachKindOfFile(t *testing.T) {
	for name, want := range map[string][]string{
		"sheet.csv":   {"todo Write the parser", "done Choose a format", "todo Use the parser <1,2"},
		"jira.csv":    {"todo Checkout", "done Cart page ^1", "todo Payment form ^1 <2", "backlog Receipts <3", "cancelled Coupons", "backlog Refunds"},
		"linear.csv":  {"done Index the logs", "todo Search box ^1 <1,3", "cancelled Fuzzy match", "backlog Saved searches"},
		"github.tsv":  {`todo Show a "retry" button`, "backlog Trim the bundle", "done Fix the footer"},
		"github.json": {"todo Cache the menu <2", "cancelled Rewrite the menu"},
		"plain.json":  {"todo Write the parser", "todo Use the parser <1"},
		"list.md":     {"todo Add login", "done Design the form ^1", "todo Add tests ^1", "todo Add logout <1", "todo Add tests ^4", "done Pick a name"},
		"headings.md": {"todo T1: Add login", "todo Design the form ^1", "done Pick a name", "todo Add logout <1"},
		"contrabass":  {"done Add login", "todo Add tests ^CB-1 <CB-10", "backlog Add logout"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.load(fixture(name))
			r.holds(want...)
			same(t, len(want), r.load(fixture(name)).Unchanged)
			for _, format := range []string{"json", "csv", "markdown"} {
				same(t, len(want), r.load(r.file("", r.export(format))).Unchanged)
			}
			r.holds(want...)
		})
	}
}

func TestFields(t *testing.T) {
	for name, want := range map[string]string{
		"jira.csv":    `1 [shop q3] "The whole flow.\nTwo lines." [account-1: Start small; then grow|account-2: Agreed|import: Imported from jira.csv WEB-1]`,
		"linear.csv":  `1 [search infra] "By day" [import: Imported from linear.csv ENG-1]`,
		"github.json": `0 [speed] "It is slow" [team-b: Measure first|import: Imported from github.json 8 https://github.example/shop/web/issues/8]`,
		"list.md":     "0 [] \"Use the session table.\\n\\n```sh\\n- make test\\n```\" []",
		"headings.md": `1 [auth web] "Use the session table.\n\n- keep it short\n- no scripts\n\n### Acceptance criteria\n\n- [ ] A wrong password is refused" []`,
		"contrabass":  `0 [auth] "" [team:a: Started|import: Finished]`,
	} {
		r := newRig(t)
		r.load(fixture(name))
		card, priority := r.cards()[0], 0
		if card.Priority != nil {
			priority = *card.Priority
		}
		var comments []string
		for _, comment := range card.Comments {
			comments = append(comments, comment.Author+": "+comment.Body)
		}
		same(t, want, fmt.Sprintf("%d %v %q [%s]", priority, card.Labels, card.Description, strings.Join(comments, "|")))
	}
}

func TestHowATableIsSavedChangesNothing(t *testing.T) {
	const head, body = "ID,Title,Status,Blocked by\n", "1,Café,Done,\n2,Two,,1\n"
	const plain = head + body
	wide := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"byte-order mark":  "\ufeff" + plain,
		"UTF-16 LE":        wide(unicode.LittleEndian),
		"UTF-16 BE":        wide(unicode.BigEndian),
		"semicolons":       strings.ReplaceAll(plain, ",", ";"),
		"sep line":         "sep=|\r\n" + strings.ReplaceAll(plain, ",", "|"),
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"header spelling":  " id , TITLE ,status,blocked_by\n" + body,
		"empty rows":       "\n,,,\n" + head + "\n  \n" + body + ",,,\n",
		"repeated header":  head + "1,Café,Done,\n\ufeff\"ID\",Title,Status,Blocked by\n2,Two,,1\n",
		"overlapping page": plain + plain,
		"title above":      "Summary,,,\nExported by \"the team\", today\n\n" + plain,
		"total below":      plain + "Total,,2,\n",
		"decimal numbers":  head + "1.0,Café,Done,\n2.0,Two,,#01\n",
		"separate accents": strings.ReplaceAll(plain, "é", "e\u0301"),
		"short rows":       head + "1,Café,done.\n2,Two,,1",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.load(r.file("", text))
			r.holds("done Café", "todo Two <1")
			same(t, 2, r.load(r.file("again.csv", plain)).Unchanged)
		})
	}
}

func TestSmallFiles(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"ticks":                {"Task,Done\nA,TRUE\nB,FALSE\nC,50%\nD,\n", []string{"done A", "todo B", "backlog C", "todo D"}},
		"open but completed":   {"Title,Status,Completed\nA,Todo,2026-01-02\n", []string{"backlog A"}},
		"our own busy states":  {"Title,State\nA,review\nB,landing\nC,parked\nD,retry\n", []string{"backlog A", "backlog B", "backlog C", "todo D"}},
		"finished, blocked":    {"Title,Status,Blocked by\nA,Done,X-9\n", []string{"done A"}},
		"links by title":       {"Title,Depends on\n\"A, b\",none\nC,\"a, B\"\n", []string{"todo A, b", "todo C <1"}},
		"links with spaces":    {"ID,Title,Deps\n1,A,\n2,B,\n3,C,1 and 2\n", []string{"todo A", "todo B", "todo C <1,2"}},
		"marks in a cell":      {"Title,Notes\nA,\"x\n- y\"\n", []string{"todo A"}},
		"an object a line":     {"{\"title\":\"A\"}\n{\"Title\":\"B\",\"parent\":{\"title\":\"A\"}}\n", []string{"todo A", "todo B ^1"}},
		"wrapped list":         {`{"total":1,"issues":[{"title":"A"}]}`, []string{"todo A"}},
		"empty list":           {`[]`, nil},
		"numbered list":        {"1. A\n2. B\n   depends on #1\n", []string{"todo A", "todo B <1"}},
		"tabs":                 {"* A\n\t* B\n\t\t* C\n* D\n", []string{"todo A", "todo B ^1", "todo C ^2", "todo D"}},
		"under a finished one": {"- [x] A\n  - B\n  - [ ] C\n", []string{"done A", "done B ^1", "todo C ^1"}},
		"other boxes":          {"- [-] A\n- [/] B\n- ~~C~~\n- [ ]\n-\n", []string{"cancelled A", "backlog B", "cancelled C"}},
		"board columns":        {"## To do\n- A\n## In progress\n- B\n## Done\n- C\n- [ ] D\n", []string{"todo A", "backlog B", "done C", "backlog D"}},
		"empty bullets":        {"- A\n  - B\n    - C\n    -\n\n  - G\n-\n\n- D\n  - E\n  - F\n", []string{"todo A", "todo B ^1", "todo C ^2", "todo G ^1", "todo D", "todo E ^5", "todo F ^5"}},
		"front matter":         {"---\ntags:\n- x\n---\n- A\n", []string{"todo A"}},
		"comment and code":     {"- A\n\n<!--\n- B\n-->\n\n```\n- C\n```\nEnd\n", []string{"todo A"}},
		"no-break spaces":      {"- A\n-\u00a0[x]\u00a0B\n", []string{"todo A", "done B"}},
		"underlined headings":  {"Plan\n====\n\nA\n---\ntext\n\n## B\n", []string{"todo A", "todo B"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.load(r.file("", c.text))
			r.holds(c.want...)
		})
	}
}

func TestOptions(t *testing.T) {
	r := newRig(t)
	source := r.file("a.csv", "Clave;Resumen;Estado;Title\nA-1;Uno;Done;x\n")
	source.Map = []string{"title=resumen", "id=Clave", "status=Estado"}
	r.load(source)
	for _, format := range []string{"markdown-headings", "markdown-list"} {
		source = r.file("a.md", "## Login\nTo do:\n- Form\n")
		source.Format = format
		r.load(source)
	}
	r.holds("done Uno", "todo Login", "todo Form")

	source = r.file("b.csv", "Resumen,Estado\nDos,Hecho\n")
	source.Map = []string{"title=Resumen"}
	contains(t, strings.Join(r.load(source).Notes, "\n"), "no status column")
	for pair, want := range map[string]string{"status=Nope": `"Nope", but the headers are "Resumen", "Estado"`, "colour=x": "the fields are title", "title=Estado": "clashes"} {
		source.Map = []string{"title=Resumen", pair}
		_, err := r.try(source)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestTooLittleIndentationIsPointedOut(t *testing.T) {
	r := newRig(t)
	contains(t, fmt.Sprint(r.load(r.file("", "1. A\n  - B\n")).Notes), "line 2 is not part of the item above")
}

func statesIn(report *Report) string {
	var states []string
	for _, issue := range report.Issues {
		states = append(states, issue.Title+" "+string(issue.State))
	}
	return strings.Join(states, ", ")
}

func TestOnlyFinishedWorkIsDone(t *testing.T) {
	r := newRig(t)
	table := r.file("a.csv", "Title,Done\nA,1%\nB,10.0\nC,100 %\nD,1.0\nE,0.0%\nF,☑\nG,☐\n")
	same(t, "A backlog, B backlog, C done, D done, E todo, F done, G todo", statesIn(r.load(table)))
	same(t, "H done, I todo", statesIn(r.load(r.file("a.md", "## ✅ Completed tasks\n- H\n## Other tasks\n- I\n"))))
}

func TestCheckboxesAsPeopleTypeThem(t *testing.T) {
	r := newRig(t)
	report := r.load(r.file("a.md", "- [x]A\n- [ x] B\n- [X ] C\n- [✓] D\n- [ ]E\n- [  ] F\n- []string\n- [x](link)\n-[ ] G\n"))
	same(t, "A done, B done, C done, D done, E todo, F todo, []string todo, [x](link) todo", statesIn(report))
	contains(t, fmt.Sprint(report.Notes), "line 9 is no list item")
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"no title column":  {"a.csv", "Lista\nResumen;Estado\nx;y\n", `"Resumen", "Estado"; name it with --map title=`},
		"no title":         {"a.csv", "ID,Title\n1,\"A\nB\"\n\n2,\n", "row 4, line 5: it has no title"},
		"legacy encoding":  {"a.csv", "Title\nA\nCaf\xe9\n", "line 3 is not valid UTF-8"},
		"unmarked UTF-16":  {"a.csv", "T\x00i\x00t\x00l\x00e\x00\n\x00", "line 1 is not valid"},
		"workbook":         {"a.xlsx", "PK\x03\x04", "save the sheet as CSV"},
		"open quote":       {"a.csv", "Title\nsay \"x\"\n\"A\nB\n", "row 3: a cell opens with a quote"},
		"too many cells":   {"a.csv", "Title,Status\nA, b,Done\n", "row 2 has 3 cells"},
		"same id":          {"a.csv", "ID,Title\n1,A\n1,B\n", `row 2 and row 3 both have the id "1"`},
		"two statuses":     {"a.csv", "Title,Status,Status\nA,Done,Todo\n", "row 2: it has more than one status"},
		"ambiguous link":   {"a.csv", "Title,Blocked by\nA,\nA,\nB,A\n", `row 4: "A" could be row 2 or row 3`},
		"cycle":            {"a.csv", "ID,Title,Blocked by\n1,A,2\n2,B,1\n", `row 2 (1 "A") is blocked by row 3 (2 "B") is blocked by row 2`},
		"own parent":       {"a.csv", "ID,Title,Parent\n1,A,1\n", `row 2 (1 "A") is a child of row 2`},
		"long description": {"a.csv", "Title,Body\nA,\nB," + strings.Repeat("x", model.MaxText+1), "row 3: the description is past the limit of 1 MiB"},
		"too many rows":    {"a.csv", "Title\n" + strings.Repeat("A\n", maxIssues+1), "limit of 100,000 issues"},
		"too many bytes":   {"", strings.Repeat("x", maxBytes+1), "limit of 64 MiB"},
		"deep nesting":     {"a.md", strings.Repeat("- ", 200) + "A", "line 1 is nested past"},
		"two readings":     {"a.md", "## Login\nTo do:\n- Form\n", "--format markdown-headings or"},
		"only prose":       {"a.md", "# Plan\nWords.\n", "has no issues"},
		"unknown kind":     {"", "Just words\n", "give --format"},
		"empty":            {"a.json", " \n", "is empty"},
		"broken JSON":      {"a.json", "[\n{\"title\":\"A\"},\n]", "line 3 is not valid JSON"},
		"cut JSON":         {"a.json", "[\n{\"title\":\"A\"", "line 2 is not valid JSON"},
		"not an object":    {"a.json", `[{"title":"A"},7]`, "item 2: it is not an object"},
		"unreadable value": {"a.json", `[{"title":"A","body":{"type":"doc"}}]`, `item 1: "body" cannot be read`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			_, err := r.try(r.file(c.file, c.text))
			contains(t, fmt.Sprint(err), c.want)
			r.holds()
			same(t, "POD-1", r.load(r.file("", "- A")).Issues[0].Identifier)
		})
	}
}

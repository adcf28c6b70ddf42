package syntax

import (
	"path"
	"strings"
)

type language struct {
	// enclosures are tried in order.
	enclosures []enclosure
	// keywords has a space on both sides of each. A string, unlike a map, costs nothing when the program starts.
	keywords string
	anyCase  bool
}

func (l *language) reserves(word string) bool {
	if l.anyCase {
		word = strings.ToLower(word)
	}
	return strings.Contains(l.keywords, " "+word+" ")
}

func languageOf(file string) language {
	var (
		slashes  = enclosure{kind: Comment, start: "//"}
		hash     = enclosure{kind: Comment, start: "#"}
		dashes   = enclosure{kind: Comment, start: "--"}
		block    = enclosure{kind: Comment, start: "/*", end: "*/", spansLines: true}
		markup   = enclosure{kind: Comment, start: "<!--", end: "-->", spansLines: true}
		double   = enclosure{kind: String, start: `"`, end: `"`, escapes: true}
		single   = enclosure{kind: String, start: `'`, end: `'`, escapes: true}
		literal  = enclosure{kind: String, start: `'`, end: `'`}
		backtick = enclosure{kind: String, start: "`", end: "`", spansLines: true}
		triple   = enclosure{kind: String, start: `"""`, end: `"""`, escapes: true, spansLines: true}
		triple1  = enclosure{kind: String, start: `'''`, end: `'''`, escapes: true, spansLines: true}
	)
	of := func(keywords string, enclosures ...enclosure) language {
		return language{enclosures: enclosures, keywords: " " + keywords + " "}
	}
	const likeC = "break case const continue default do else enum false for if return static struct switch true void while "
	name := strings.ToLower(path.Base(file))
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "go", "templ":
		return of("break case chan const continue default defer else fallthrough false for func go goto if import interface iota map nil package range "+
			"return select struct switch true type var", slashes, block, double, single, backtick)
	case "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts":
		return of(likeC+"as async await catch class delete export extends finally from function implements import in instanceof interface let new null "+
			"of readonly super this throw try type typeof undefined var yield", slashes, block, double, single, backtick)
	case "c", "h", "cc", "cpp", "cxx", "hpp", "m", "proto":
		return of(likeC+"auto bool char class define delete double endif extern float goto ifdef ifndef include inline int long namespace new nullptr "+
			"private public short sizeof template this typedef typename union unsigned using virtual", slashes, block, double, single)
	case "java", "kt", "kts", "cs", "scala", "swift", "dart", "php":
		return of(likeC+"abstract async await catch class extends final finally fun func function guard implements import in interface let namespace new nil "+
			"null override package private protected public self super this throw throws try using val var when", slashes, block, triple, double, single)
	case "rs":
		return of("as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut pub ref return self Self "+
			"static struct super trait true type unsafe use where while", slashes, block, double)
	case "py", "pyi":
		return of("and as assert async await break class continue def del elif else except False finally for from global if import in is lambda None "+
			"nonlocal not or pass raise return True try while with yield", hash, triple, triple1, double, single)
	case "rb", "ex", "exs", "gemfile", "rakefile":
		return of("alias and begin case class cond def defmodule defp do else elsif end ensure false fn for if import in module nil not or raise require "+
			"rescue return self then true unless until use when while with yield", hash, triple, double, single)
	case "sh", "bash", "zsh", "makefile", "mk", "dockerfile":
		return of("case do done elif else esac exit export fi for function if in local return set then until while "+
			"ARG CMD COPY ENTRYPOINT ENV FROM RUN WORKDIR", hash, double, literal)
	case "sql":
		sql := of("add alter and as by create default delete drop exists from group having in index insert into is join key left limit not null on or "+
			"order primary references select set table union unique update values where with", dashes, block, literal)
		sql.anyCase = true
		return sql
	case "json", "jsonc", "jsonl":
		return of("false null true", slashes, double)
	case "yaml", "yml", "toml", "ini", "tf":
		return of("false null true", hash, double, literal)
	case "css", "scss", "less":
		return of("important import media", block, double, single)
	case "html", "xml", "svg", "vue":
		return of("", markup, double)
	}
	return language{}
}

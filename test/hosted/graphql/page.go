package graphql

import (
	"maps"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"podium/internal/standin/graph"
)

// pageMark stands between a cursor and the number of the page that it came from, by which a fault picks the next one.
const pageMark = "@"

func isConnection(field *ast.Field) bool {
	return strings.HasSuffix(field.Definition.Type.Name(), "Connection") && field.Definition.Arguments.ForName("first") != nil
}

// pageArguments returns a connection's arguments as its resolver takes them, for at most limit
// nodes if that is positive, and the number of the page that they lead to.
func pageArguments(given map[string]any, limit int) (values map[string]any, page int) {
	values, page = map[string]any{}, 1
	maps.Copy(values, given)
	for _, name := range []string{"after", "before"} {
		if text, ok := values[name].(string); ok {
			cursor, number, _ := strings.Cut(text, pageMark)
			from, _ := strconv.Atoi(number)
			values[name], page = cursor, from+1
		}
	}
	if limit > 0 {
		name, size := "first", graph.DefaultPageSize
		for _, end := range []string{"first", "last"} {
			if asked, ok := values[end].(int); ok {
				name, size = end, asked
			}
		}
		values[name] = min(size, limit)
	}
	return values, page
}

func numberCursors(connection *graph.Object, page int) {
	info, _ := connection.Fields["pageInfo"].(*graph.Object)
	if info == nil {
		return
	}
	for _, name := range []string{"startCursor", "endCursor"} {
		if cursor, ok := info.Fields[name].(string); ok {
			info.Fields[name] = cursor + pageMark + strconv.Itoa(page)
		}
	}
}

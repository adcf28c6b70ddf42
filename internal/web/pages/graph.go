package pages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/web/layout"
)

const (
	nodesShown = 40
	// A node's size, and the distance from one to the next, in pixels.
	nodeWidth, nodeHeight = 250, 76
	columnStep, rowStep   = nodeWidth + 56, nodeHeight + 16
)

// cluster is issues that are linked, directly or not.
type cluster struct {
	issues []*model.Issue
	drawing
}

// drawing is a graph as a picture.
type drawing struct{ layout.Drawing }

func graphPage(r *request) (page, error) {
	linked, paging := paged(r, "page", linkedIssues(r.view), nodesShown)
	var clusters []cluster
	for len(linked) > 0 {
		var issues []*model.Issue
		for first := linked[0].cluster; len(linked) > 0 && linked[0].cluster == first; linked = linked[1:] {
			issues = append(issues, linked[0].issue)
		}
		clusters = append(clusters, cluster{issues, draw(issues, func(i *model.Issue) (string, []string) { return i.Identifier, i.BlockedBy })})
	}
	return page{title: "Graph", tab: "/graph", body: graphBody(r, clusters, paging)}, nil
}

type linkedIssue struct {
	issue   *model.Issue
	cluster int64
}

type linkedKey struct{}

// linkedIssues lists the open issues that have blockers, and those blockers, with neighbours near each other.
func linkedIssues(view *desk.View) []linkedIssue {
	linked, _ := desk.PerOutlook(view, linkedKey{}, func() (linked []linkedIssue, _ error) {
		neighbours := make(map[*model.Issue][]*model.Issue, len(view.Open))
		for _, issue := range view.Open {
			for _, name := range issue.BlockedBy {
				if blocker := view.Snapshot.Issues[name]; blocker != nil {
					neighbours[issue], neighbours[blocker] = append(neighbours[issue], blocker), append(neighbours[blocker], issue)
				}
			}
		}
		seen := make(map[*model.Issue]bool, len(neighbours))
		for _, start := range view.Open {
			if seen[start] || neighbours[start] == nil {
				continue
			}
			seen[start], linked = true, append(linked, linkedIssue{start, start.ID})
			for i := len(linked) - 1; i < len(linked); i++ {
				for _, next := range neighbours[linked[i].issue] {
					if !seen[next] {
						seen[next], linked = true, append(linked, linkedIssue{next, start.ID})
					}
				}
			}
		}
		return linked, nil
	})
	return linked
}

func draw[Node any](nodes []Node, links func(Node) (name string, blockers []string)) drawing {
	var edges []layout.Edge
	for to := range nodes {
		_, blockers := links(nodes[to])
		for from := range nodes {
			if name, _ := links(nodes[from]); slices.Contains(blockers, name) {
				edges = append(edges, layout.Edge{From: from, To: to})
			}
		}
	}
	return drawing{layout.Draw(len(nodes), edges)}
}

func (c drawing) size() templ.SafeCSS {
	return templ.SafeCSS(fmt.Sprintf("width:%dpx;height:%dpx;", (c.Columns-1)*columnStep+nodeWidth, (c.Rows-1)*rowStep+nodeHeight))
}

func nodePlace(cell layout.Cell) templ.SafeCSS {
	return templ.SafeCSS(fmt.Sprintf("left:%dpx;top:%dpx;width:%dpx;height:%dpx;", cell.Column*columnStep, cell.Row*rowStep, nodeWidth, nodeHeight))
}

// arrows is one SVG path for all the edges.
func (c drawing) arrows() string {
	const bend = (columnStep - nodeWidth) / 2
	var path strings.Builder
	for _, route := range c.Routes {
		for i := 1; i < len(route); i++ {
			left := route[i].Column * columnStep
			from, to := route[i-1].Row*rowStep+nodeHeight/2, route[i].Row*rowStep+nodeHeight/2
			fmt.Fprintf(&path, "M%d %dC%d %d %d %d %d %d", left-2*bend, from, left-bend, from, left-bend, to, left-8, to)
			if i < len(route)-1 {
				fmt.Fprintf(&path, "H%d", left+nodeWidth)
			} else {
				path.WriteString("h6m-5 -4l5 4l-5 4")
			}
		}
	}
	return path.String()
}

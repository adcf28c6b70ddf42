package pages

import (
	"slices"

	"podium/internal/project"
)

// others lists the person's other projects whose folders are there.
func (r *request) others() []project.Entry {
	known, _ := project.Known() // The page is whole without them.
	return slices.DeleteFunc(known, func(entry project.Entry) bool { return entry.Missing || entry.State == r.project.State })
}

// renderProjects is not kept with the view, which knows nothing of other projects. Its links
// carry no token: this project's must not open another.
func renderProjects(r *request) (*document, error) {
	return r.render(page{title: "Projects", body: projectsBody(r.others())})
}

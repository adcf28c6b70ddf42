package workflow

import (
	"cmp"
	"strings"

	"podium/internal/model"
)

// DefaultProfile is in force when nothing names another. It need not be defined.
const DefaultProfile = "local"

// CodeProfile is the error for a profile that the file does not define.
const CodeProfile = "unknown_profile"

// profiles is a file's settings, apart from the overrides that it has for each name.
type profiles struct {
	base *node
	// names are in the file's order, and active is the one that it chooses, if any.
	names     []string
	overrides map[string]*node
	active    string
}

func (r *reader) readProfiles(written *node) profiles {
	t := translation{reader: r, tree: written}
	p := profiles{overrides: map[string]*node{}}
	if choice := t.take("profile"); choice.node.isMap() {
		p.active = choice.section().get("active").verbatim()
	} else {
		p.active = choice.verbatim()
	}
	for name, overrides := range t.take("profiles").pairs() {
		p.names, p.overrides[name] = append(p.names, name), &node{kind: mapNode}
		for key, v := range overrides.pairs() {
			if key == "profile" || key == "profiles" {
				v.fail("cannot be set by a profile")
			}
			p.overrides[name] = overrides.node
		}
	}
	p.base = t.tree
	return p
}

// choose takes the first of the flag's, the environment's and the file's.
func (p profiles) choose(r *reader, asked string) (string, error) {
	ambient := cmp.Or(r.env.host("PODIUM_PROFILE"), r.env.host("SYMPHONY_PROFILE"))
	name := cmp.Or(asked, ambient, p.active, DefaultProfile)
	switch {
	case p.overrides[name] != nil || name == DefaultProfile:
		return name, nil
	case asked == "" && ambient != "" && p.active == "" && len(p.names) == 0:
		// The variable is the shell's, and may be meant for another project.
		value{reader: r}.warn("the environment asks for the profile %q, and there are no profiles", shorten(name))
		return DefaultProfile, nil
	}
	advice := "define it under profiles"
	if len(p.names) > 0 {
		advice += ", or choose one of " + strings.Join(p.names, ", ")
	}
	return "", &model.Error{Code: CodeProfile, Path: "profiles", Message: r.file.at(0, "", "there is no profile "+quote(shorten(name))+"; "+advice)}
}

func (p profiles) settings(name string) *node {
	if overrides := p.overrides[name]; overrides != nil {
		return p.base.overlaid(overrides, "profiles."+name)
	}
	return p.base
}

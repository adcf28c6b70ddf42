package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
)

func (a *app) boardCommand() *cobra.Command {
	return a.adopting(group("board", "File, list and change issues",
		a.boardInit(), a.boardCreate(), a.boardList(), a.boardShow(), a.boardMove(), a.boardAssign(), a.boardComment(), a.boardEdit(),
		a.boardImport(), a.boardExport(), a.boardDispatch(),
	))
}

func (a *app) boardInit() *cobra.Command {
	var prefix string
	cmd := a.command("init", "Choose the prefix of identifiers; any other command also starts the board", 0, 0, writes,
		func(_ context.Context, p *project.Project, _ []string) error {
			inForce, err := board.Init(p, prefix)
			if err != nil {
				return err
			}
			if prefix != "" && !strings.EqualFold(prefix, inForce) {
				a.err.Printf("The board's prefix is %s.\n", inForce)
			}
			return a.result(struct {
				Dir    string `json:"dir"`
				Prefix string `json:"prefix"`
			}{p.State, inForce}, func() { a.out.Printf("initialized board at %s (prefix %s)\n", p.State, inForce) })
		})
	cmd.Flags().StringVar(&prefix, "prefix", "", "letters and digits that start each identifier (default "+board.DefaultPrefix+")")
	return cmd
}

// issueFlags are the fields of an issue, as create and edit take them.
type issueFlags struct {
	set                                      *pflag.FlagSet
	title, description, file, priority, kind string
	assignee, parent                         string
	labels, blockedBy                        []string
}

func (f *issueFlags) add(cmd *cobra.Command) {
	f.set = cmd.Flags()
	f.set.StringVar(&f.title, "title", "", "what is to be done, in a line")
	f.set.StringVar(&f.description, "description", "", "the details, for the agent")
	f.set.StringVar(&f.file, "description-file", "", "read the description from a `file`, or - for standard input")
	f.set.StringVar(&f.priority, "priority", "", "a `number`; lower goes first, and none goes last")
	f.set.StringVar(&f.kind, "type", "", "code, or research for a written answer (default code)")
	f.set.StringVar(&f.assignee, "assignee", "", "who it belongs to")
	f.set.StringVar(&f.parent, "parent", "", "the `issue` that it is a part of")
	f.set.StringSliceVar(&f.labels, "labels", nil, "labels, separated by commas")
	f.set.StringSliceVar(&f.blockedBy, "blocked-by", nil, "`issues` that must come first, separated by commas")
	exclusive(cmd, "description", "description-file")
}

// edit returns what sets the fields whose flags were given.
func (f *issueFlags) edit(a *app) (func(*board.Draft), error) {
	var priority *int
	if f.priority != "" && f.priority != "none" {
		number, err := strconv.ParseInt(f.priority, 10, 32)
		if err != nil || number < 0 {
			return nil, model.Errorf(model.CodeInvalid, "--priority must be a whole number from 0 up, or none, not %q", f.priority)
		}
		priority = new(int(number))
	}
	if f.file != "" {
		var err error
		if f.description, err = a.readText(f.file, model.MaxText); err != nil {
			return nil, err
		}
	}
	return func(d *board.Draft) {
		f.set.Visit(func(flag *pflag.Flag) {
			switch flag.Name {
			case "title":
				d.Title = f.title
			case "description", "description-file":
				d.Description = f.description
			case "priority":
				d.Priority = priority
			case "type":
				d.Type = model.IssueType(strings.ToLower(f.kind))
			case "assignee":
				d.Assignee = f.assignee
			case "parent":
				d.Parent = f.parent
			case "labels":
				d.Labels = f.labels
			case "blocked-by":
				d.BlockedBy = f.blockedBy
			}
		})
	}, nil
}

func (a *app) boardCreate() *cobra.Command {
	var fields issueFlags
	var backlog bool
	cmd := a.command("create [TITLE]", "File an issue, and print its identifier", 0, 1, writes,
		func(ctx context.Context, p *project.Project, args []string) error {
			if len(args) > 0 && fields.title != "" {
				return model.Errorf(model.CodeInvalid, "the title is given twice; quote a title that has spaces")
			}
			edit, err := fields.edit(a)
			if err != nil {
				return err
			}
			draft := board.Draft{Issue: model.Issue{Title: strings.Join(args, "")}}
			if edit(&draft); backlog {
				draft.State = model.Backlog
			}
			issue, err := board.Create(ctx, p, draft, actor())
			if err != nil {
				return err
			}
			return a.changed(p, issue, "%s\n", issue.Identifier)
		})
	fields.add(cmd)
	cmd.Flags().BoolVar(&backlog, "backlog", false, "file it in the backlog, where no agent takes it")
	return cmd
}

// changed prints the result of a change to one issue: a line, or with --json the issue.
func (a *app) changed(p *project.Project, issue *model.Issue, format string, args ...any) error {
	if !a.json {
		a.out.Printf(format, args...)
		return nil
	}
	card, err := board.Show(p, issue.Identifier)
	if err != nil {
		return err
	}
	return a.encode(card)
}

func (a *app) boardEdit() *cobra.Command {
	var fields issueFlags
	var addLabels, removeLabels, addBlockers, removeBlockers []string
	without := func(list, unwanted []string) []string {
		return slices.DeleteFunc(list, func(name string) bool {
			return slices.ContainsFunc(unwanted, func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), name) })
		})
	}
	var cmd *cobra.Command
	cmd = a.command("edit ID", "Change an issue's fields; an empty value clears one", 1, 1, writes,
		func(_ context.Context, p *project.Project, args []string) error {
			given := false
			cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { given = given || flag.Changed })
			if !given {
				return model.Errorf(model.CodeInvalid, "say what to change; `podium board edit --help` lists the flags")
			}
			edit, err := fields.edit(a)
			if err != nil {
				return err
			}
			issue, err := board.Edit(p, args[0], actor(), func(d *board.Draft) {
				edit(d)
				d.Labels = without(append(d.Labels, addLabels...), removeLabels)
				d.BlockedBy = without(append(d.BlockedBy, addBlockers...), removeBlockers)
			})
			if err != nil {
				return err
			}
			return a.changed(p, issue, "edited %s\n", issue.Identifier)
		})
	fields.add(cmd)
	cmd.Flags().StringSliceVar(&addLabels, "add-labels", nil, "labels to add")
	cmd.Flags().StringSliceVar(&removeLabels, "remove-labels", nil, "labels to remove")
	cmd.Flags().StringSliceVar(&addBlockers, "add-blockers", nil, "blocking `issues` to add")
	cmd.Flags().StringSliceVar(&removeBlockers, "remove-blockers", nil, "blocking `issues` to remove")
	return cmd
}

// stateFilter reads a --state flag, which may be empty.
func stateFilter(text string) (model.State, error) {
	if text == "" {
		return "", nil
	}
	return model.ParseState(text)
}

func (a *app) boardList() *cobra.Command {
	var only string
	cmd := a.command("list", "List issues, oldest first", 0, 0, reads, func(_ context.Context, p *project.Project, _ []string) error {
		state, err := stateFilter(only)
		if err != nil {
			return err
		}
		if a.json {
			cards, err := board.List(p, state, false)
			if err != nil {
				return err
			}
			return a.encode(cards)
		}
		issues, err := board.Headings(p, state)
		if err != nil {
			return err
		}
		rows := append(make([][]string, 0, len(issues)+1), []string{"ID", "STATE", "ASSIGNEE", "PARENT", "TITLE", "LABELS"})
		for _, issue := range issues {
			rows = append(rows, []string{issue.Identifier, string(issue.State), issue.Assignee, issue.Parent, issue.Title, strings.Join(issue.Labels, ",")})
		}
		a.out.Table(rows)
		return nil
	})
	cmd.Flags().StringVar(&only, "state", "", "only the issues in this state")
	return cmd
}

func (a *app) boardShow() *cobra.Command {
	return a.command("show ID", "Show an issue", 1, 1, reads, func(_ context.Context, p *project.Project, args []string) error {
		card, err := board.Show(p, args[0])
		if err != nil {
			return err
		}
		return a.result(card, func() { a.printCard(card) })
	})
}

func (a *app) printCard(card *board.Card) {
	claimedBy, priority, used := "", "", ""
	if card.Run != 0 {
		claimedBy = "attempt " + strconv.FormatInt(card.Run, 10)
	}
	if card.Priority != nil {
		priority = strconv.Itoa(*card.Priority)
	}
	if card.Attempts > 0 {
		used = model.Count(card.Attempts, "attempt") + ", " + words.Spent(card.Spend)
	}
	var ticket string
	pull := ""
	if card.Pull != nil {
		pull = card.Pull.URL + " (" + card.Pull.Standing() + ")"
	}
	if card.Ticket != nil {
		ticket = strings.TrimSpace(card.Ticket.URL + " (" + card.Ticket.State + ")")
	}
	// Scripts rely on these lines being there, in this order, even when empty.
	fields := [][2]string{
		{"ID", card.Identifier}, {"State", string(card.State)}, {"Title", card.Title}, {"Labels", strings.Join(card.Labels, ",")},
		{"Assignee", orEmpty(card.Assignee)}, {"Parent", orEmpty(card.Parent)}, {"Children", strings.Join(card.Children, ",")},
		{"BlockedBy", strings.Join(card.BlockedBy, ",")}, {"ClaimedBy", claimedBy},
	}
	if team := card.Team; team != nil && !team.Rivals {
		status := cmp.Or(map[model.State]string{model.InProgress: "running", model.Retry: "retry", model.Todo: "queued", model.Backlog: "queued"}[card.State], string(team.Phase))
		fields = append(fields, [][2]string{{"Team", team.Name}, {"TeamStatus", status}, {"TeamPhase", string(team.Phase)}}...)
	}
	for _, field := range append(fields, [][2]string{{"CreatedAt", card.CreatedAt.Format(time.RFC3339)}, {"UpdatedAt", card.UpdatedAt.Format(time.RFC3339)}}...) {
		a.out.Printf("%s: %s\n", field[0], field[1])
	}
	for _, field := range [][2]string{
		{"Type", strings.TrimPrefix(string(card.Type), string(model.Code))}, {"Priority", priority}, {"FollowUpOf", orEmpty(card.FollowUpOf)},
		{"Reason", string(orEmpty(card.Reason))}, {"Detail", words.Fit(card.Detail, 300)}, {"Branch", orEmpty(card.Branch)},
		{"Checks", string(orEmpty(card.Checks))}, {"Used", used}, {"Ticket", ticket}, {"Pull request", pull},
	} {
		if field[1] != "" {
			a.out.Printf("%s: %s\n", field[0], field[1])
		}
	}
	a.out.Printf("\nDescription:\n%s\n\nComments:\n", strings.TrimRight(card.Description, "\n"))
	for _, comment := range card.Comments {
		a.out.Printf("- [%s] %s: %s\n", comment.CreatedAt.Format(time.RFC3339), comment.Author, comment.Body)
	}
	if len(card.Comments) == 0 {
		a.out.Printf("(none)\n")
	}
}

func (a *app) boardMove() *cobra.Command {
	return a.command("move ID STATE", "Move an issue; its work is kept", 2, 2, writes, func(_ context.Context, p *project.Project, args []string) error {
		state, err := model.ParseState(args[1])
		if err != nil {
			return err
		}
		issue, err := board.Move(p, args[0], state, actor())
		if err != nil {
			return err
		}
		return a.moved(p, issue)
	})
}

// moved prints an issue's new state, and where a closed one's work stays.
func (a *app) moved(p *project.Project, issue *model.Issue) error {
	if issue.State.Closed() && issue.Work.Branch != "" && issue.Work.Landed == "" && !a.json {
		a.err.Printf("Nothing was merged; the work stays on %s.\n", issue.Work.Branch)
	}
	return a.changed(p, issue, "%s -> %s\n", issue.Identifier, issue.State)
}

func (a *app) boardAssign() *cobra.Command {
	return a.command("assign ID WHO", "Say who an issue belongs to", 2, 2, writes, func(_ context.Context, p *project.Project, args []string) error {
		issue, err := board.Edit(p, args[0], actor(), func(d *board.Draft) { d.Assignee = args[1] })
		if err != nil {
			return err
		}
		return a.changed(p, issue, "%s -> %s\n", issue.Identifier, issue.Assignee)
	})
}

func (a *app) boardComment() *cobra.Command {
	var body, file string
	cmd := a.command("comment ID [TEXT]", "Comment on an issue", 1, -1, writes, func(_ context.Context, p *project.Project, args []string) (err error) {
		switch {
		case len(args) > 1 && body+file != "":
			return model.Errorf(model.CodeInvalid, "the comment is given twice; quote a --body that has spaces")
		case len(args) > 1:
			body, err = a.message(args[1:])
		case file != "":
			body, err = a.readText(file, model.MaxText)
		}
		if err != nil {
			return err
		}
		issue, err := board.Comment(p, args[0], actor(), body)
		if err != nil {
			return err
		}
		return a.changed(p, issue, "commented on %s\n", issue.Identifier)
	})
	cmd.Flags().StringVar(&body, "body", "", "the comment")
	cmd.Flags().StringVar(&file, "body-file", "", "read the comment from a `file`, or - for standard input")
	exclusive(cmd, "body", "body-file")
	return cmd
}

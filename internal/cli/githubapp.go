package cli

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/githubapp"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/workflow"
)

const replaceUsage = "take the place of the project's present App, whose files are kept"

func (a *app) gitHubAppCommand() *cobra.Command {
	return group("github-app", "Have Podium act on GitHub as an App of your own", a.manifestCommand(), a.convertCommand(), a.installationsCommand())
}

// gitHubOf is github.com for a workflow that uses no GitHub yet.
func gitHubOf(wf *workflow.Workflow) *workflow.Tracker {
	return cmp.Or(wf.GitHub(), &workflow.Tracker{Kind: workflow.GitHub, URL: "https://api.github.com"})
}

func (a *app) manifestCommand() *cobra.Command {
	var request githubapp.Request
	var port int
	cmd := a.command("manifest --account NAME", "Write the form that registers the App", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		wf, err := p.Workflow()
		if err != nil {
			return err
		}
		if err := requirePort(port); err != nil {
			return err
		}
		port = cmp.Or(port, *cmp.Or(wf.Server.Port, new(0)), usualPort)
		// Loopback, wherever the dashboard is served: until it is used, the code is as good as the key.
		request.GitHub, request.Callback = gitHubOf(wf), "http://"+net.JoinHostPort("127.0.0.1", strconv.Itoa(port))+githubapp.CallbackPath
		if err := p.AppFolder().WriteForm(request); err != nil {
			return err
		}
		if strings.Contains(request.GitHub.Project, "/users/") {
			a.err.Printf("An App can reach only an organisation's Projects. For this one, give the workflow a `token`.\n")
		}
		form := p.AppFolder().FormFile()
		return a.result(struct {
			Form     string `json:"form"`
			Callback string `json:"callback"`
		}{form, request.Callback}, func() {
			a.out.Printf("1. Open this in a browser, and submit it:\n   %s\n", (&url.URL{Scheme: "file", Path: form}).String())
			a.out.Printf("2. GitHub sends you to %s, where `podium serve-web --port %d` stores the key.\n", request.Callback, port)
			a.out.Printf("   If that is not running, copy the code from the address, and within an hour run:\n   podium github-app convert --code CODE\n")
			a.out.Printf("3. Install the App on your repositories, and check with `podium github-app installations`.\n")
		})
	})
	cmd.Flags().StringVar(&request.Account, "account", "", "the `login` of the user or organisation that owns the repositories")
	cmd.Flags().IntVar(&port, "port", 0, "the dashboard's `port` (default server.port, or 8765)")
	cmd.Flags().BoolVar(&request.Replace, "replace", false, replaceUsage)
	return cmd
}

func (a *app) convertCommand() *cobra.Command {
	var code string
	var replace bool
	cmd := a.command("convert --code CODE", "Trade GitHub's code for the App's key, and store it", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		wf, err := p.Workflow()
		if err != nil {
			return err
		}
		// A Ctrl-C between GitHub's answer and the write would lose the key.
		ctx, stopListening := untilSignal(ctx)
		defer stopListening()
		registered, err := p.AppFolder().Convert(ctx, gitHubOf(wf).URL, code, replace)
		if err != nil {
			return err
		}
		return a.result(registered, func() {
			a.out.Printf("Registered %s (App %d).\nSettings: %s\nKey: %s\n", registered.Slug, registered.ID, registered.SettingsFile, registered.KeyFile)
			if registered.Earlier != "" {
				a.out.Printf("The earlier App's files are in %s\n", registered.Earlier)
			}
			a.out.Printf("Now install it on your repositories: %s\n", registered.InstallURL)
		})
	})
	cmd.Flags().StringVar(&code, "code", "", "the `code`, or the whole address, that GitHub sent your browser to")
	cmd.Flags().BoolVar(&replace, "replace", false, replaceUsage)
	return cmd
}

func (a *app) installationsCommand() *cobra.Command {
	return a.command("installations", "List where the App is installed, and which one Podium uses", 0, 0, reads, func(ctx context.Context, p *project.Project, _ []string) error {
		wf, err := p.Workflow()
		if err != nil {
			return err
		}
		settings, err := p.AppSettings(wf)
		if err != nil {
			return err
		} else if settings.ID == "" {
			return model.Errorf(model.CodeNotFound, "this project has no GitHub App; register one with `podium github-app manifest --account NAME`")
		}
		hub := gitHubOf(wf)
		if wf.GitHub() == nil {
			hub.URL = cmp.Or(settings.API, hub.URL)
		}
		gitHubApp, err := githubapp.Open(settings, hub.URL)
		if err != nil {
			return err
		}
		all, err := gitHubApp.Installations(ctx)
		if err != nil {
			return err
		}
		chosen, err := gitHubApp.Choose(all, project.Owners(wf, hub))
		if hub.NamesToken() {
			chosen = githubapp.Installation{}
			a.err.Printf("Podium uses none: the workflow has a `token`, which counts before the App.\n")
		} else if err != nil {
			a.err.Printf("Podium can use none: %s.\n", err.Error())
		}
		return a.printInstallations(all, chosen.ID)
	})
}

func (a *app) printInstallations(all []githubapp.Installation, used int64) error {
	type listed struct {
		githubapp.Installation
		Used bool `json:"used"`
	}
	list, rows := []listed{}, [][]string{{"ID", "ACCOUNT", "TYPE", "REPOSITORIES", "NOTE"}}
	for _, i := range all {
		var note string
		if i.ID == used {
			note = "used"
		} else if i.SuspendedAt != nil {
			note = "suspended"
		}
		list = append(list, listed{i, i.ID == used})
		rows = append(rows, []string{strconv.FormatInt(i.ID, 10), i.Account.Login, i.Account.Type, i.Repositories, note})
	}
	return a.result(list, func() { a.out.Table(rows) })
}

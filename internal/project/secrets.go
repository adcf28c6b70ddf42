package project

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// LearnSecrets has the redactor mask what a workflow brings with it.
func (p *Project) LearnSecrets(wf *workflow.Workflow) {
	for name, value := range wf.DotEnv {
		p.Redactor.LearnVariable(name, value)
	}
	for _, token := range wf.Tokens() {
		p.learnToken(token)
	}
	app, _ := p.AppSettings(wf) // Whatever needs the App reports what is wrong with it.
	p.Redactor.Learn(append(app.Secrets(), wf.Tracker.WebhookSecret, wf.OpenCode.Password, wf.OpenCode.Plugin.Provider.APIKey)...)
	for _, target := range wf.Notify {
		p.Redactor.Learn(target.URL)
	}
}

// LearnLogins has the redactor mask the tokens in the agents' login files.
func (p *Project) LearnLogins(host agent.Host) {
	for _, name := range workflow.AgentKinds() {
		kind, known := kinds.Lookup(name)
		if !known {
			continue
		}
		p.learnNeeds(kind.Needs(host))
	}
}

func (p *Project) learnToken(token string) {
	if token != "" {
		p.Redactor.Learn(token, workspace.Login{Token: token}.Encoded())
	}
}

func (p *Project) learnNeeds(needs agent.Needs) {
	p.Redactor.Learn(needs.Secrets...)
	for _, file := range needs.LoginFiles {
		text, _ := os.ReadFile(file)
		p.Redactor.LearnDocument(text)
	}
	for _, program := range needs.Programs {
		p.learnNeeds(program)
	}
}

// EnvDigest changes whenever a variable of a standalone project's .env does, and tells nothing else.
// It is "" for any other project, whose .env is its application's.
func (p *Project) EnvDigest() string {
	wf, err := p.Workflow()
	if err != nil || !wf.Standalone || len(wf.DotEnv) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(wf.DotEnv)) {
		_, _ = fmt.Fprintf(sum, "%q=%q\n", name, wf.DotEnv[name])
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

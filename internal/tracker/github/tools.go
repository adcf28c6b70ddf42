package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/tracker"
)

// Tools implements tracker.Source.
func (a *api) Tools(ticket *model.Ticket, wrote func()) []agent.Tool {
	if ticket.Repo == "" {
		return nil
	}
	return []agent.Tool{{
		Name: "github_api",
		Description: "Call GitHub's REST API, under /repos/" + ticket.Repo + ". It can read the repository, and change its issues and pull requests. " +
			"This ticket is " + ticket.Identifier + ".",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"method":{"type":"string","enum":["GET","POST","PATCH","PUT","DELETE"]},` +
			`"path":{"type":"string"},"params":{"type":"object"},"body":{}},"required":["path"]}`),
		Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
			request, err := a.requestOf(ticket.Repo, raw)
			if err != nil {
				return "", err
			}
			response, err := a.Do(ctx, request)
			if err != nil {
				return "", err
			}
			if err := a.Decode(response, nil); err != nil {
				return "", fmt.Errorf("%w\n%s", err, tracker.Reply(response.Body))
			}
			if request.Writes {
				wrote()
			}
			body, err := a.withoutStrangers(ctx, ticket.Repo, response.Body)
			return tracker.Reply(body), err
		},
	}}
}

// mutations leave out whatever moves a branch, but for the merge of a pull request.
var mutations = []string{
	"addComment", "updateIssueComment", "createIssue", "updateIssue", "closeIssue", "reopenIssue", "addLabelsToLabelable", "removeLabelsFromLabelable",
	"updateProjectV2ItemFieldValue", "addProjectV2ItemById", "createPullRequest", "updatePullRequest", "markPullRequestReadyForReview", "mergePullRequest",
	"addPullRequestReviewThreadReply", "resolveReviewThread",
}

// Tools implements tracker.Source.
func (p *Project) Tools(ticket *model.Ticket, wrote func()) []agent.Tool {
	description := fmt.Sprintf("Run one GraphQL operation on GitHub. This ticket is the item %s of the project %s, whose %s field is %s.", ticket.ID, p.id, p.settings.StateField, p.status.ID)
	return append(p.api.Tools(ticket, wrote), p.graph.Tool("github_graphql", description, mutations, wrote))
}

func (a *api) requestOf(repo string, raw json.RawMessage) (request tracker.Request, err error) {
	var in struct {
		Method, Path string
		Params       map[string]json.RawMessage
		Body         json.RawMessage
	}
	if json.Unmarshal(raw, &in) != nil {
		return request, errors.New(`give {"method": TEXT, "path": TEXT, "params": OBJECT, "body": JSON}`)
	}
	address, err := url.Parse("/" + strings.TrimPrefix(in.Path, "/"))
	if err != nil {
		return request, fmt.Errorf("the path is not valid: %w", err)
	}
	inRepo, within := strings.CutPrefix(strings.ToLower(address.Path)+"/", "/repos/"+strings.ToLower(repo)+"/")
	area, _, _ := strings.Cut(inRepo, "/")
	request.Method = strings.ToUpper(cmp.Or(in.Method, http.MethodGet))
	request.Writes = request.Method != http.MethodGet
	switch {
	case !within || address.Host != "" || path.Clean(address.Path) != address.Path:
		return request, fmt.Errorf("the path must be a plain one under /repos/%s", repo)
	case slices.Contains([]string{"hooks", "keys"}, area), strings.Contains(inRepo, "variables/"), area == "secret-scanning":
		return request, errors.New("that part of the repository's settings may hold secrets, and is not open to agents")
	case request.Writes && (area != "issues" && area != "pulls" || strings.HasSuffix(inRepo, "/update-branch/")):
		return request, errors.New("only issues and pull requests can be changed; use the push tool for code")
	}
	query := address.Query()
	for name, value := range in.Params {
		text := string(value)
		_ = json.Unmarshal(value, &text) // Anything but a string stands as it is written.
		query.Set(name, text)
	}
	address.RawQuery = query.Encode()
	if request.URL = a.settings.URL + address.RequestURI(); len(in.Body) > 0 && string(in.Body) != "null" {
		request.Body = in.Body
	}
	return request, nil
}

// withoutStrangers withholds what people with no write access wrote, anywhere in a response.
func (a *api) withoutStrangers(ctx context.Context, repo string, body json.RawMessage) (json.RawMessage, error) {
	var items []json.RawMessage
	if json.Unmarshal(body, &items) == nil && len(items) > 0 {
		for i := range items {
			var err error
			if items[i], err = a.withoutStrangers(ctx, repo, items[i]); err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || len(fields) == 0 {
		return body, nil //nolint:nilerr // it holds no object
	}
	var author user
	trusted, err := true, error(nil)
	if json.Unmarshal(fields["user"], &author) == nil {
		trusted, err = a.trusts(ctx, repo, author.Login)
	}
	for name := range fields {
		if !trusted && (name == "title" || strings.HasPrefix(name, "body")) {
			fields[name] = json.RawMessage(`"[withheld: its author has no write access]"`)
		} else if err == nil {
			fields[name], err = a.withoutStrangers(ctx, repo, fields[name])
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

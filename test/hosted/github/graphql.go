package github

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"podium/internal/standin/graph"
	"podium/internal/standin/site"
	"podium/test/contracts"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

const maxNodes = 500_000

var api = &graphql.API{Schema: contracts.GitHubGraphQL, MaxPage: 100, NeedsPage: true, TimeLayout: time.RFC3339}

func (v *vendor) readGraphQL(call *hosted.Request) hosted.Exchange {
	op, invalid := api.Prepare([]byte(call.Body))
	call.Path, call.GraphQL = "/graphql", true
	call.Operation, call.Fields, call.Write, call.Page = op.Name, op.Fields(), op.Mutation, op.Page

	fetches, nodes := count(op.Selections, 1)
	price := site.Price{Points: max(1, (fetches+50)/100), Nodes: nodes}
	if nodes > maxNodes {
		invalid = fmt.Errorf("this query requests up to %d possible nodes, which exceeds the limit of %d", nodes, maxNodes)
	}
	if invalid != nil {
		price = site.Price{}
	}
	return hosted.Exchange{Invalid: invalid, Answer: func(twist graphql.Twist) hosted.Response {
		var response hosted.Response
		quota, err := v.site.Graph(call.Token, price, func(root, mutation *graph.Object) {
			if invalid != nil {
				response = graphQLError(graph.Error{Message: invalid.Error()})
				return
			}
			if op.Mutation {
				root = mutation
			}
			result := op.Execute(root, twist)
			response = hosted.JSON(http.StatusOK, result)
			response.Cost, response.Violations = price.Points, result.Violations
		})
		switch {
		case errors.Is(err, site.ErrBadCredentials):
			return v.Unauthorized()
		case errors.Is(err, site.ErrQuotaSpent):
			response = graphQLError(rateLimited)
		}
		quota.SetHeaders(response.Header)
		return response
	}}
}

// count works out how many connections would be fetched, and nodes returned, for so many parents if every page were full.
func count(selections []graphql.Selection, parents int) (fetches, nodes int) {
	for _, s := range selections {
		children := parents
		if ids, ok := s.Args["ids"].([]any); ok {
			children *= len(ids)
		}
		if s.Connection {
			children = min(children*s.Size, maxNodes+1)
			fetches, nodes = fetches+parents, nodes+children
		}
		moreFetches, moreNodes := count(s.Children, children)
		fetches, nodes = fetches+moreFetches, nodes+moreNodes
	}
	return fetches, nodes
}

// graphQLError is an answer with no data, which GitHub still gives as 200.
func graphQLError(err graph.Error) hosted.Response {
	return hosted.JSON(http.StatusOK, map[string][]graph.Error{"errors": {err}})
}

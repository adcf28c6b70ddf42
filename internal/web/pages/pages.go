// Package pages is the dashboard.
package pages

import (
	"net/http"

	"podium/internal/desk"
)

// Handler serves every page. Whoever reaches it has the token.
func Handler(*desk.Desk) http.Handler { return http.NotFoundHandler() }

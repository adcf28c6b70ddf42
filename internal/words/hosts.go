package words

import (
	"cmp"
	"fmt"
	"strings"

	"podium/internal/control"
)

// Host says what one of a cluster's hosts does.
func Host(host control.HostStatus) string {
	if host.Role != "worker" {
		return strings.TrimSuffix(host.Role+"; "+host.Problem, "; ")
	}
	return fmt.Sprintf("%d of %d slots; %s", host.Running, host.Slots, cmp.Or(host.Problem, strings.Join(host.Kinds, ", ")))
}

package kinds

import (
	"testing"

	"podium/internal/workflow"
)

func TestEveryKindThatAWorkflowMayNameHasAnAdapter(t *testing.T) {
	for _, name := range workflow.AgentKinds() {
		if _, ok := Lookup(name); !ok {
			t.Errorf("there is none for %s", name)
		}
	}
}

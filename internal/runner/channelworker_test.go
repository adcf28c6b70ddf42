package runner

import (
	"testing"

	"podium/internal/model"
)

func TestInterruptsThatWaitKeepTheirOrder(t *testing.T) {
	queue := []*model.Event{{Kind: model.EventMessage, Seq: 1}}
	for i, text := range []string{"first", "second"} {
		queue = withInterrupt(queue, &model.Event{Kind: model.EventInterruptRequested, Seq: int64(2 + i), Payload: model.Payload{Message: text}})
	}
	if len(queue) != 2 || queue[0].Seq != 3 || queue[0].Body() != "first\n\nsecond" || queue[1].Seq != 1 {
		t.Errorf("got %d, starting with %+v", len(queue), queue[0])
	}
}

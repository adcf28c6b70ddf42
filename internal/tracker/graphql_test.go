package tracker

import (
	"encoding/json"
	"testing"

	"podium/internal/model"
)

func TestBrokenChainOfPagesIsAnError(t *testing.T) {
	for answer, code := range map[string]string{
		`{"nodes":[1],"pageInfo":{"hasNextPage":true}}`:                 CodePagination,
		`{"nodes":[1],"pageInfo":{"hasNextPage":true,"endCursor":"a"}}`: CodePagination,
		`{}`: CodeResponse,
	} {
		nodes, err := All(func(*string) (page *Page[int], err error) {
			err = json.Unmarshal([]byte(answer), &page)
			return page, err
		})
		if nodes != nil || !model.HasCode(err, code) {
			t.Errorf("%s gives %v and %v, want %s", answer, nodes, err, code)
		}
	}
}

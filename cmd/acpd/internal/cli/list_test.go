package cli

import (
	"strconv"
	"testing"

	"github.com/acpd/acpd/config/wire"
)

func TestCollectFollowsCursors(t *testing.T) {
	const total = 2500
	fetch := func(page wire.Page) (items []int, info wire.PageInfo, _ error) {
		if page.Limit == 0 {
			page.Limit = 1000
		}
		next, _ := strconv.Atoi(page.Cursor)
		for ; next < total && len(items) < page.Limit; next++ {
			items = append(items, next)
		}
		if next < total {
			info.NextCursor = strconv.Itoa(next)
		}
		return items, info, nil
	}
	for limit, want := range map[int]int{0: total, 7: 7, 1200: 1200, 9000: total} {
		items, info, err := collect(limit, fetch)
		if err != nil || len(items) != want || items[want-1] != want-1 || (info.NextCursor == "") != (want == total) {
			t.Errorf("limit %d: got %d items, %+v, %v", limit, len(items), info, err)
		}
	}
}

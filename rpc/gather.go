package rpc

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/acpd/acpd/config/wire"
)

// A listing describes a list L of items T that every node sorts by the same key.
type listing[L, T any] struct {
	// params returns those of one node's part.
	params func(wire.Page) any
	items  func(L) ([]T, wire.PageInfo)
	key    func(T) string
}

// acrossFleet reports whether a list is to be gathered from several nodes.
func (c *call) acrossFleet(reach wire.Reach) bool { return reach.Fleet && c.Fleet != nil }

// gather merges a page from the same page of every node's list.
func (l listing[L, T]) gather(c *call, asked wire.Page) (merged []T, info wire.PageInfo, err error) {
	page, err := c.pager(asked)
	if err != nil {
		return nil, info, err
	}
	members, err := c.Fleet.Members()
	if err != nil {
		return nil, info, err
	}
	each := wire.Page{Limit: page.limit}
	if asked.Cursor == "" {
		page.seq = c.Fleet.Seq(c.ctx) // first, so that no change after the lists is before it
	} else {
		each.Cursor = c.pageInfo(pager{seq: math.MaxUint64}, page.after).NextCursor
	}
	params, err := json.Marshal(l.params(each))
	if err != nil {
		return nil, info, err
	}

	lists, failures := make([]L, len(members)), make([]error, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { lists[i], failures[i] = callAt[L](c, m.Name, params) })
	}
	asking.Wait()

	merged, last := []T{}, ""
	var unreachable []string
	for i, m := range members {
		if failures[i] != nil && m.Name == c.Node {
			return nil, info, failures[i]
		} else if failures[i] != nil {
			unreachable = append(unreachable, m.Name)
			continue
		}
		items, info := l.items(lists[i])
		merged = append(merged, items...)
		// Past the end of a node's page, its items would be missing.
		if info.NextCursor != "" && (last == "" || l.key(items[len(items)-1]) < last) {
			last = l.key(items[len(items)-1])
		}
	}
	merged = slices.DeleteFunc(merged, func(item T) bool { return last != "" && l.key(item) > last })
	slices.SortFunc(merged, func(a, b T) int { return strings.Compare(l.key(a), l.key(b)) })
	if len(merged) > page.limit {
		merged = merged[:page.limit]
		last = l.key(merged[page.limit-1])
	}
	info = c.pageInfo(page, last)
	info.Unreachable = unreachable
	return merged, info, nil
}

// callAt calls the same method again on one node, which may be this one.
func callAt[R any](c *call, node string, params json.RawMessage) (result R, err error) {
	if node != c.Node {
		return ask[R](c.ctx, c.Fleet, node, c.request(params))
	}
	again := &call{Server: c.Server, ctx: c.ctx, conn: c.conn, method: c.method, caller: c.conn.caller.Load(), here: true}
	value, err := again.run(params)
	if err != nil {
		return result, err
	}
	return value.(R), nil
}

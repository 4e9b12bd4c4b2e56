package rpc

import (
	"reflect"
	"slices"

	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/rpc/internal/schema"
)

const openRPCVersion = "1.3.2"

func discover(c *call, _ wire.Empty) (wire.OpenRPC, error) { return c.document() }

// describe generates the OpenRPC document of a method table.
func describe(methods []*Method, version string) (doc wire.OpenRPC, err error) {
	types := schema.NewCatalog()
	types.Union(reflect.TypeFor[logsResult](), reflect.TypeFor[wire.LogPage](), reflect.TypeFor[wire.Subscription]())
	doc = wire.OpenRPC{
		OpenRPC: openRPCVersion,
		Info:    wire.APIInfo{Title: "acpd", Version: version},
		Notifications: []wire.APIValue{
			types.Value("event", reflect.TypeFor[wire.Event]()),
			types.Value("events", reflect.TypeFor[wire.EventBatch]()),
		},
		Components: wire.APIComponents{Errors: map[string]wire.Error{}},
	}
	for _, m := range methods {
		described := wire.APIMethod{
			Name: m.Name, Summary: summaries[m.Name].text, Permission: m.Needs,
			ParamStructure: "by-name", Params: types.Params(m.Params), Result: types.Value("result", m.Result),
		}
		for _, code := range m.failures() {
			doc.Components.Errors[code.String()] = *wire.Errorf(code, "%s", causes[code])
			described.Errors = append(described.Errors, wire.APIRef{Ref: "#/components/errors/" + code.String()})
		}
		doc.Methods = append(doc.Methods, described)
	}
	doc.Components.Schemas, err = types.Components()
	return doc, err
}

// failures returns the errors that a call may end in: those of its connection
// and of dispatch, and then its handler's.
func (m *Method) failures() []wire.Code {
	codes := []wire.Code{wire.CodeInvalidParams, wire.CodeInternal, wire.CodeUnauthenticated, wire.CodeLimitExceeded, wire.CodeUnavailable}
	if m.Needs != "" {
		codes = append(codes, wire.CodeForbidden)
	}
	if _, namesNode := m.Params.FieldByName("Node"); m.NamesAgent() || namesNode {
		codes = append(codes, wire.CodeNotFound)
	}
	if m.NamesAgent() {
		codes = append(codes, wire.CodeConflict) // a name that several nodes have
	}
	codes = append(codes, summaries[m.Name].failures...)
	slices.Sort(codes)
	return slices.Compact(codes)
}

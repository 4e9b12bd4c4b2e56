package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/acpd/acpd/config/wire"
)

// fullSpec is the first profile of full.yaml, for a file in dir.
func fullSpec(dir string) wire.Spec {
	return wire.Spec{
		Command:     wire.Command{Argv: []string{"python3", "index.py", "--depth", "2"}},
		Cwd:         dir + "/work",
		User:        "indexer",
		Env:         wire.Env{"OPENAI_API_KEY": "sk-1", "mixedCase": "kept", "PORT": "8080"},
		EnvFile:     dir + "/agent.env",
		InheritEnv:  new(false),
		Protocol:    wire.ProtocolACP,
		Restart:     wire.RestartOnFailure,
		MaxRestarts: new(3),
		StopTimeout: new(wire.Duration(30 * time.Second)),
		Labels:      map[string]string{"example.com/Team": "café"},
		Limits: wire.Limits{
			MaxTokens: 50000, MaxToolCalls: 200, Period: wire.Duration(24 * time.Hour),
			MaxMemoryKB: 524288, MaxRuntime: wire.Duration(90 * time.Minute),
		},
		Model: "GPT-5",
		MCPServers: []wire.MCPServer{
			{Name: "files", Command: "mcp-files", Args: []string{"--root", "/srv"}, Env: wire.Env{"Key": "k-1"}},
			{Name: "wiki", URL: "https://wiki.example.com/mcp", Type: "sse", Headers: wire.Env{"Authorization": "Bearer t-1"}},
		},
		Tools:            map[wire.ToolKind]wire.ToolRule{"read": wire.ToolAllow, "delete": wire.ToolDeny},
		Approvers:        []string{"Ops-Lead"},
		ApprovalTimeout:  new(wire.Duration(time.Hour)),
		IdleTimeout:      new(wire.Duration(0)),
		HandshakeTimeout: new(wire.Duration(5 * time.Second)),
		SilenceTimeout:   new(wire.Duration(10 * time.Minute)),
	}
}

// A field that fullSpec has is tested in Merge and in the file, so a new one must join it.
func TestFullSpecSetsEveryField(t *testing.T) {
	spec := fullSpec("")
	for _, v := range []reflect.Value{reflect.ValueOf(spec), reflect.ValueOf(spec.Limits)} {
		for field, value := range v.Fields() {
			if value.IsZero() {
				t.Errorf("add %s to fullSpec, to full.yaml and to Merge", field.Name)
			}
		}
	}
}

func TestMerge(t *testing.T) {
	equal(t, Merge(fullSpec(""), wire.Spec{}), fullSpec(""))
	equal(t, Merge(wire.Spec{}, fullSpec("")), fullSpec(""))
	equal(t, Merge(fullSpec("/base"), fullSpec("/over")), fullSpec("/over"))

	base := fullSpec("")
	over := wire.Spec{
		Command: wire.Command{Shell: "true"}, InheritEnv: new(true), MaxRestarts: new(0), StopTimeout: new(wire.Duration(0)),
		Env: wire.Env{"PORT": "", "NEW": "1"}, Labels: map[string]string{"k": "v"}, Limits: wire.Limits{MaxTokens: 7},
	}
	want := fullSpec("")
	want.Command, want.InheritEnv, want.MaxRestarts, want.StopTimeout = over.Command, over.InheritEnv, over.MaxRestarts, over.StopTimeout
	want.Env["PORT"], want.Env["NEW"], want.Labels["k"], want.Limits.MaxTokens = "", "1", "v", 7
	got := Merge(base, over)
	equal(t, got, want)

	clear(got.Env)
	clear(got.Labels)
	equal(t, base, fullSpec(""))
	equal(t, over.Env, wire.Env{"PORT": "", "NEW": "1"})
}

func TestWithDefaults(t *testing.T) {
	equal(t, WithDefaults(wire.Spec{}), wire.Spec{
		InheritEnv: new(true), Protocol: wire.ProtocolPlain, Restart: wire.RestartNever,
		MaxRestarts: new(10), StopTimeout: new(wire.Duration(10 * time.Second)),
	})
	equal(t, WithDefaults(fullSpec("")), fullSpec(""))
}

func TestRedact(t *testing.T) {
	spec, want := fullSpec(""), fullSpec("")
	want.Env = wire.Env{"OPENAI_API_KEY": wire.Hidden, "mixedCase": wire.Hidden, "PORT": wire.Hidden}
	want.MCPServers = []wire.MCPServer{
		{Name: "files", Env: wire.Env{"Key": wire.Hidden}},
		{Name: "wiki", Type: "sse", Headers: wire.Env{"Authorization": wire.Hidden}},
	}
	equal(t, Redact(spec), want)
	equal(t, spec, fullSpec(""))
	equal(t, Redact(wire.Spec{}), wire.Spec{})
}

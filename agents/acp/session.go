package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/acpd/acpd/config/wire"
)

// Initialize is the params of initialize. It offers the agent no files and no
// terminal, so an agent does its own work under its own account.
type Initialize struct {
	ProtocolVersion    int            `json:"protocolVersion"`
	ClientCapabilities struct{}       `json:"clientCapabilities"`
	ClientInfo         Implementation `json:"clientInfo"`
}

// An Implementation names a program.
type Implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Initialized is the result of initialize.
type Initialized struct {
	ProtocolVersion   int `json:"protocolVersion"`
	AgentCapabilities struct {
		LoadSession         bool `json:"loadSession"`
		SessionCapabilities struct {
			Resume *struct{} `json:"resume"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
}

// OpenSession is the params of session/new, and with a SessionID of session/load and session/resume.
type OpenSession struct {
	SessionID  string            `json:"sessionId,omitempty"`
	Cwd        string            `json:"cwd"`
	MCPServers []json.RawMessage `json:"mcpServers"`
}

// SessionOpened is the result of those three.
type SessionOpened struct {
	SessionID string `json:"sessionId"`
	Models    struct {
		CurrentModelID string `json:"currentModelId"`
	} `json:"models"`
	ConfigOptions ConfigOptions `json:"configOptions"`
}

// Model returns the model that the agent names, or "".
func (s SessionOpened) Model() string {
	if model := s.ConfigOptions.Model(); model != "" {
		return model
	}
	return s.Models.CurrentModelID
}

// ConfigOptions are a session's settings.
type ConfigOptions []struct {
	Category     string `json:"category"`
	CurrentValue string `json:"currentValue"`
}

// Model returns the model that is selected, or "".
func (options ConfigOptions) Model() string {
	for _, option := range options {
		if option.Category == "model" {
			return option.CurrentValue
		}
	}
	return ""
}

// MCPServers puts a spec's servers into the protocol's form.
func MCPServers(servers []wire.MCPServer) []json.RawMessage {
	type pair struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	pairs := func(values wire.Env) []pair {
		list := []pair{}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			list = append(list, pair{name, values[name]})
		}
		return list
	}
	type local struct {
		Name    string   `json:"name"`
		Command string   `json:"command"`
		Args    []string `json:"args"`
		Env     []pair   `json:"env"`
	}
	type remote struct {
		Type    string `json:"type"`
		Name    string `json:"name"`
		URL     string `json:"url"`
		Headers []pair `json:"headers"`
	}
	encoded := make([]json.RawMessage, len(servers))
	for i, s := range servers {
		if s.URL == "" {
			encoded[i] = Encode(local{s.Name, s.Command, append([]string{}, s.Args...), pairs(s.Env)})
		} else {
			encoded[i] = Encode(remote{cmp.Or(s.Type, "http"), s.Name, s.URL, pairs(s.Headers)})
		}
	}
	return encoded
}

// SessionSettings is what the result of those three, and of a change, says can be set.
type SessionSettings struct {
	Modes         json.RawMessage `json:"modes,omitempty"`
	ConfigOptions json.RawMessage `json:"configOptions,omitempty"`
}

// Setting is the params of session/set_mode, or with a ConfigID of session/set_config_option.
type Setting struct {
	SessionID string          `json:"sessionId,omitempty"`
	ModeID    string          `json:"modeId,omitempty"`
	ConfigID  string          `json:"configId,omitempty"`
	Type      string          `json:"type,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"`
}

// Method returns the method that takes s.
func (s Setting) Method() string {
	if s.ConfigID != "" {
		return MethodSetOption
	}
	return MethodSetMode
}

// SessionRef is the params of session/cancel.
type SessionRef struct {
	SessionID string `json:"sessionId"`
}

// Prompt is the params of session/prompt.
type Prompt struct {
	SessionID string            `json:"sessionId"`
	Prompt    []json.RawMessage `json:"prompt"`
}

// StopCancelled is the stop reason of a turn that was cancelled.
const StopCancelled = "cancelled"

// TurnEnded is the result of session/prompt.
type TurnEnded struct {
	StopReason string `json:"stopReason"`
	Usage      *Usage `json:"usage,omitempty"`
}

// Usage is tokens spent.
type Usage struct {
	InputTokens  float64 `json:"inputTokens"`
	OutputTokens float64 `json:"outputTokens"`
	TotalTokens  float64 `json:"totalTokens"`
}

// Total returns the tokens in all, within bounds that keep sums from wrapping round.
func (u *Usage) Total() int64 {
	if u == nil {
		return 0
	}
	return int64(min(max(u.TotalTokens, u.InputTokens+u.OutputTokens, 0), 1<<40))
}

// A Block is a content block, as far as it is text.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// TextBlock encodes a block of text.
func TextBlock(text string) json.RawMessage { return Encode(Block{Type: "text", Text: text}) }

// TextOf returns the text of a block, or "" for one of another type.
func TextOf(block json.RawMessage) string { return Decode[Block](block).Text }

//go:build interop && linux

package interop

import (
	"fmt"
	"runtime"
	"strings"
)

// An agent is someone else's program. Its profile is the one in the manual, word
// for word; here is only what points it at the mock model, and what to expect of it.
type agent struct {
	// name is that of its profile, and its heading in the manual.
	name string
	// bin is the folder of its program, within node_modules.
	bin string
	env []string
	// settings returns the content of settingsFile, which is within its home.
	settingsFile string
	settings     func(modelURL string) string
	// shell has the model call its tool for commands.
	shell func(command string) answer

	model string
	// turnTokens is what it reports for a turn, however many calls to the model that took.
	turnTokens int64
	// asksToRead says whether it asks before a command that only reads.
	asksToRead bool
}

var agents = []agent{opencode, codex}

var opencode = agent{
	name: "opencode",
	// Its package's own launcher is put in place by an install script, and none is run.
	bin: "opencode-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/bin",
	env: []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	},
	settingsFile: ".config/opencode/opencode.json",
	settings: func(modelURL string) string {
		return encode(object{
			"model": "mock/" + modelName, "share": "disabled", "enabled_providers": []string{"mock"},
			"provider": object{"mock": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": modelURL, "apiKey": "{env:MOCK_KEY}"},
				"models":  object{modelName: object{"limit": object{"context": 100000, "output": 4000}}},
			}},
		})
	},
	shell: func(command string) answer {
		return answer{tool: "bash", arguments: object{"command": command, "description": "Run a command"}}
	},
	model:      "mock/" + modelName,
	turnTokens: callTokens,
	asksToRead: true,
}

var codex = agent{
	name:         "codex",
	bin:          ".bin",
	settingsFile: ".codex/config.toml",
	settings: func(modelURL string) string {
		return fmt.Sprintf(`
model = %q
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.mock = {name = "mock", base_url = %q, wire_api = "responses", env_key = "MOCK_KEY"}
`, modelName, modelURL)
	},
	shell: func(command string) answer {
		// Unless told to wait, it soon goes back to the model with the command still running.
		return answer{tool: "exec_command", arguments: object{"cmd": command, "yield_time_ms": 30000}}
	},
	model: modelName,
}

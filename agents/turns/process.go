package turns

import (
	"context"
	"encoding/json"
	"time"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

// A Starter gives a prompt a process to go to. The registry is one.
type Starter interface {
	EnsureProcess(context.Context, agents.Recipient) (started bool, err error)
}

// A process is one attempt of an agent: all that a conversation knows of it and can do
// to it. The methods are described on [agents.Process] and [agents.Spool].
type process struct {
	AgentID, Owner, Profile string
	Spec                    wire.Spec
	Restarted, Gone         bool

	pipe
	spool spool
	lifecycle
	settingsAndBudget
	subprocesses
	files files
	// gateway is nil unless the process has one.
	gateway gateway
}

// metered reports whether a gateway counts the process's tokens and cost. One that is only a sandbox's proxy does not.
func (p *process) metered() bool { return len(p.Spec.Providers) > 0 }

func processOf(p *agents.Process) process {
	result := process{
		AgentID: p.AgentID, Owner: p.Owner, Profile: p.Profile, Spec: p.Spec, Restarted: p.Restarted, Gone: p.Gone,
		pipe: p, spool: p.Spool(), lifecycle: p, settingsAndBudget: p, subprocesses: p, files: p,
	}
	if p.HasGateway() {
		result.gateway = p
	}
	return result
}

// A pipe sends frames to the agent, and says when it has sent some back.
type pipe interface {
	Send(number uint64, frame json.RawMessage) error
	Changed() <-chan struct{}
	State() (agents.ProcessState, error)
}

// A spool holds the frames that the agent has sent.
type spool interface {
	Rewind(after uint64)
	Read(through uint64, large agents.LargeFrames, yield func(agents.Frame) bool) error
	Refresh(stored uint64) (stalled bool, err error)
	Release()
	Discard()
}

// A lifecycle is the start and the end of the process.
type lifecycle interface {
	AwaitStart() bool
	Stop(reason wire.Reason, detail string, timeout time.Duration) error
	Stopping() bool
	AwaitEnd(context.Context) error
	Ending() (how string, stopped bool)
	LogTail() []string
}

// settingsAndBudget are the settings and the budget under which the agent works.
type settingsAndBudget interface {
	SpecUnder(*config.Profile) wire.Spec
	Variable(name string) agents.VariableSource
	CheckBudget(context.Context) error
	HasTokenBudget() bool
	HasCostBudget() bool
	Report(agents.Report) error
	AwaitCounts() error
}

// subprocesses are the processes that the agent has started.
type subprocesses interface {
	Now() uint64
	ProcessSessions() ([]agents.ProcessSession, error)
	EndProcessSessions(choose func(agents.ProcessSession) bool) error
}

// files say where the agent's files are, as the daemon sees them.
type files interface {
	Root() string
}

// A gateway has the log of the model calls that the agent has made.
type gateway interface {
	Attempt() int
	CountedCallLine() uint64
	Calls(after uint64, ended bool) (entries []agents.CallEntry, more bool, err error)
	ReleaseCalls(through uint64)
	RefuseHeldCalls()
}

package rpc

import "github.com/acpd/acpd/config/wire"

// A summary is what rpc.discover says of a method beyond its row in the table.
type summary struct {
	text string
	// failures are the handler's own errors; see [Method.failures] for the rest.
	failures []wire.Code
}

func says(text string, failures ...wire.Code) summary { return summary{text, failures} }

const (
	notFound     = wire.CodeNotFound
	invalidState = wire.CodeInvalidState
	conflict     = wire.CodeConflict
	startFailed  = wire.CodeStartFailed
)

// summaries has one for each method, as a test sees to.
var summaries = map[string]summary{
	"start":             says("Start an agent from a command or a profile.", notFound, conflict, startFailed),
	"stop":              says("End all of an agent's processes."),
	"pause":             says("Freeze all of an agent's processes.", invalidState),
	"resume":            says("Let a paused agent go on, with a higher budget if need be.", invalidState),
	"restart":           says("Stop an agent if it is live, and start it again.", invalidState, conflict, startFailed),
	"remove":            says("Delete a finished agent and its log.", invalidState),
	"inspect":           says("Get an agent's status."),
	"wait":              says("Wait until an agent has finished or the time is up."),
	"logs":              says("Read a range of an agent's log, or follow it.", conflict),
	"list":              says("List agents, oldest first."),
	"profile.list":      says("List the profiles that the caller may use."),
	"subscribe":         says("Receive events, from now on or from a cursor.", conflict),
	"prompt":            says("Send a message to an agent, which begins a run.", invalidState, conflict, startFailed),
	"run.get":           says("Get a run with its transcript.", notFound),
	"run.wait":          says("Wait until a run has ended, it awaits an approval or the time is up.", notFound),
	"run.events":        says("Read a run's events without a subscription.", notFound, conflict),
	"run.cancel":        says("End a run.", notFound, invalidState),
	"run.list":          says("List runs, oldest first.", notFound),
	"session.create":    says("Make a session ahead of its first prompt.", notFound, conflict),
	"session.get":       says("Get a session.", notFound),
	"session.configure": says("Read or change a session's mode and options.", notFound, invalidState, conflict, startFailed),
	"session.list":      says("List sessions, oldest first."),
	"approval.list":     says("List the pending approvals, oldest first.", notFound),
	"approval.decide":   says("Approve or deny an agent's use of a tool.", notFound, invalidState, conflict),
	"node.list":         says("List the nodes of the fleet, by name."),
	"node.forget":       says("Drop a node that has left the fleet for good.", notFound, invalidState),
	"unsubscribe":       says("End a subscription of this connection.", notFound),
	"authenticate":      says("Identify a connection that sent no Authorization header.", conflict),
	"whoami":            says("Get the caller's identity and the daemon's version."),
	"rpc.discover":      says("Get this document."),
	"signin.create":     says("Make a single-use code with which a browser signs in as the caller."),
	"backup":            says("Take a consistent copy of the store and the logs."),
	"token.create":      says("Make a token, which is shown only this once.", conflict),
	"token.list":        says("List the tokens that are not revoked."),
	"token.revoke":      says("End a token and its connections.", notFound, invalidState, conflict),
	"audit.list":        says("List audit records, newest first."),
}

// causes stand in the document for the messages of errors, which vary.
var causes = map[wire.Code]string{
	wire.CodeInvalidParams:   "A key is unknown, missing or has a bad value.",
	wire.CodeInternal:        "The daemon has a fault, whose cause is in its log.",
	wire.CodeUnauthenticated: "There is no valid token.",
	wire.CodeForbidden:       "The token lacks a permission.",
	wire.CodeNotFound:        "It does not exist, or the caller may not see it.",
	wire.CodeInvalidState:    "Its state rules the call out.",
	wire.CodeConflict:        "The call contradicts an earlier one, or a cursor is from the future.",
	wire.CodeLimitExceeded:   "A limit or a budget is reached.",
	wire.CodeStartFailed:     "The command could not be run.",
	wire.CodeUnavailable:     "The disk is full, the daemon is shutting down, a process cannot be signalled, or a node or NATS does not answer.",
}

package store

// A Bucket is a sorted table. It is created when its first value is stored.
type Bucket string

// The buckets, with their keys. Values are JSON unless noted.
const (
	meta Bucket = "meta"

	Agents            Bucket = "agents"   // agent id
	Inputs            Bucket = "inputs"   // agent id
	Trash             Bucket = "trash"    // id of a removed agent whose directory may remain
	Budgets           Bucket = "budgets"  // principal and profile, or agent id
	AutostartDisabled Bucket = "held"     // name of a profile that a caller has stopped
	Tokens            Bucket = "tokens"   // principal
	SignIns           Bucket = "sign_ins" // hash of the token that a sign-in code gave
	Events            Bucket = "events"   // last seq; two lines of JSON, the envelope and the event, or references to chunks
	LastStates        Bucket = "marks"    // agent id
	Audit             Bucket = "audit"    // serial number

	PrincipalBudgets Bucket = "principal_budgets" // principal
	Usage            Bucket = "usage"             // day, principal, profile, provider and model

	Fleet         Bucket = "fleet"    // "self"
	UnclaimedKeys Bucket = "unpinned" // hash of an idempotency key that this node has yet to claim in its fleet

	AgentIndex Bucket = "mentions" // number of a range of the journal, and an agent id

	OrphanBlocks Bucket = "orphan_blocks" // last seq of a deleted run's block to which the journal refers; that run's id, bare
	Migrations   Bucket = "migrations"    // name

	Conversations  Bucket = "conversations" // id of an agent that is conversing
	CallCursors    Bucket = "call_cursors"  // id of an agent that has conversed through a gateway
	Hosted         Bucket = "hosted"        // that id "/" id of a session that it serves
	Sessions       Bucket = "sessions"      // session id
	SessionNames   Bucket = "session_names" // hash of a principal, a profile and a name
	SessionRuns    Bucket = "session_runs"  // session id "/" run id
	Runs           Bucket = "runs"          // run id
	Prompts        Bucket = "prompts"       // run id
	RunLogs        Bucket = "run_logs"      // run id "/" last seq; an event, or a block of chunks
	RunTrash       Bucket = "run_trash"     // id of a deleted run whose log may remain
	RunsByRetryKey Bucket = "messages"      // hash of a client_msg_id and its scope
	Approvals      Bucket = "approvals"     // approval id
	RunApprovals   Bucket = "run_approvals" // run id "/" approval id
	Pending        Bucket = "pending"       // id of an approval that is pending

	Snapshots    Bucket = "snapshots"     // run id, or session id for its latest
	DueSnapshots Bucket = "due_snapshots" // id of a session whose checkout awaits a snapshot

	Jobs           Bucket = "jobs"            // name
	Firings        Bucket = "firings"         // key of a firing that could be repeated
	FiringIntents  Bucket = "firing_intents"  // key of a firing that has no result yet
	FiringExpiries Bucket = "firing_expiries" // when a firing's result expires, and its key
	PastFirings    Bucket = "past_firings"    // name of a job, "/", number of a firing
	Notifiers      Bucket = "notifiers"       // random id of a notifier's cursor
)

// appendOnly buckets grow at their end, or at the ends of a few ranges, so their pages can be filled.
var appendOnly = map[Bucket]bool{Events: true, Audit: true, RunLogs: true}

package turns

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acpd/acpd/agents/acp"
	"github.com/acpd/acpd/events"
)

const (
	// retryInterval is the time between tries to go on while the store fails.
	retryInterval = time.Second
	// A daemon that starts waits a few seconds for the end of each process that is gone to be
	// stored. For hurryTime, the conversation of such a process tries at each hurriedInterval.
	hurryTime       = 5 * time.Second
	hurriedInterval = 50 * time.Millisecond
)

// A conversation is the daemon's side of one process.
type conversation struct {
	service   *Service
	process   process
	wake      chan struct{} // has a value when a caller has changed something
	counts    atomic.Pointer[Counts]
	handshake *handshake
	// start, unless it is nil, closes when the caller who started the process is done with it.
	start chan struct{}
	// hasServed is HasServed for those who lack the lock. It is false until the conversation is loaded.
	hasServed atomic.Bool
	// backlogSteps counts the steps that have left some of the spool unread.
	backlogSteps atomic.Uint64

	mu sync.Mutex
	// loadedState is nil until it is loaded, and again after a commit has failed.
	*loadedState
	// closed says that the process is ending or has ended, and takes no more prompts.
	closed bool
	// killed says that a signal has ended the main process, and that the shim is ending the rest.
	killed bool
	// idle says that it is to be stopped because it has nothing to do.
	idle   bool
	ended  bool // the end of the process is stored
	faults faults
	chunks chunkSplitter
}

// loadedState is the stored state of a conversation, with the changes of the current step.
type loadedState struct {
	conversationRecord
	draft draft

	sessions map[string]*session
	// byACPSessionID holds the open sessions by the agent's own id for each.
	byACPSessionID map[string]*session
	// sessionsWithWork holds the sessions that have a request in flight or runs waiting.
	sessionsWithWork map[string]*session
	runs             map[string]*run // the unfinished ones

	// awaiting says, by the number of a frame in the outbox, whose timeout begins when it is sent.
	awaiting map[uint64]*time.Time

	calls     modelCalls
	clock     clock
	idleSince time.Time
	// paused and pausedByBudget are as of the current step.
	paused, pausedByBudget bool
	// maySendLarge says that the step has the permit for a large prompt, and wantsToSendLarge that the next one needs it.
	maySendLarge, wantsToSendLarge bool
	// tick is when the frame at hand was written, on the clock of processes. It is 0 between frames.
	tick uint64
	// activityKept is how much of Activity was left when it was last pruned.
	activityKept int
	// awaitingCleanup holds the runs that were ended early, and whose tools' processes have yet to be ended.
	awaitingCleanup []*run
	// lookup is what the next frame of the spool waits for, or nil.
	lookup *lookup
	// untiedRequests counts the requests for permission that belonged to no turn.
	untiedRequests int
}

// A session is a stored session that this process serves.
type session struct {
	sessionRecord
	// queue holds the runs that have yet to be sent, and last is the run that was sent last.
	queue []*run
	last  *run
	// askedAt is when its last request or cancel was sent, and heardAt when the agent last spoke of it.
	askedAt, heardAt time.Time
	// cancelNumber is the number of its last session/cancel.
	cancelNumber uint64
	// lastAnswerNumber is the number of the frame that answered its last request for permission.
	lastAnswerNumber uint64
	// noted is how likely it was last judged to be starting processes: see activity.go.
	noted likelihood
}

// turn returns the run whose prompt the agent has yet to answer, or nil.
func (s *session) turn() *run {
	if s.Hosting.Method != acp.MethodPrompt {
		return nil
	}
	return s.last
}

// A run is a stored run, with what a conversation needs at hand until it ends.
type run struct {
	runRecord
	session *session
	// tools are its tool calls by id, and activeTools those of them that have not finished.
	tools, activeTools map[string]*acp.Tool
	// heldBytes is the size of the titles, input and content of its active tools, and tooLarge names
	// those whose input or content was not kept because of that.
	heldBytes int
	tooLarge  map[string]bool
	pending   []*approvalRecord
	size      int // of its log, in bytes
}

func newRun(s *session, record runRecord) *run {
	return &run{
		runRecord: record, session: s,
		tools: map[string]*acp.Tool{}, activeTools: map[string]*acp.Tool{}, tooLarge: map[string]bool{},
	}
}

// errClosed means that a conversation's process is ending.
var errClosed = errors.New("the agent is ending")

// change lets a caller change the conversation, and stores what it did.
func (c *conversation) change(apply func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return errClosed
	}
	err := c.load()
	if err == nil {
		if err := apply(); err != nil {
			return err
		}
		err = c.flush()
	}
	nudge(c.wake)
	if err != nil {
		return events.Unavailable(err)
	}
	return nil
}

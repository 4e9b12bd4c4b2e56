// Package fakeagent is an Agent Client Protocol agent for tests, which does what
// its prompt says. It shares no code with the daemon, whose work it is used to
// check, and is not a public API.
//
// A test binary becomes the agent by calling [RunIfAsked] first in its TestMain,
// as harness.Main does:
//
//	fake := fakeagent.New(t)
//	d := harness.Start(t, "profiles:\n"+fake.Profile("fake", "idle_timeout: 1m"))
//
// # Scripts
//
// A prompt has one step on each line, and its turn ends with "end_turn" after
// the last. A line that is no step is said back. A cancel ends the turn between
// steps, or within one that waits.
//
//	say TEXT            a chunk of the reply
//	think TEXT          a chunk of thought
//	count N [PAUSE]     the chunks "1 " to "N ", in one write if there is no pause
//	stamp N PAUSE       chunks that are the time of their write, in Unix nanoseconds
//	fill BYTES [CHAR]   a chunk of x, or of that character, in a frame of exactly that size
//	history             says how many earlier prompts the session has had
//	tool ID KIND        announces a tool call titled "Use ID", with the input {"arg": ID}
//	large ID KIND BYTES announces a tool call whose input is that many x
//	done ID [BYTES]     completes it, with the result "ok" or that many x
//	ask ID KIND ...     announces each call, asks about all at once, and for each
//	                    says "[ID OPTION]" and ends it; OPTION is the chosen one's
//	                    id (once, always, no, never), or "cancelled"
//	permit JSON         asks with these params, which need no sessionId, and says "[OPTION]"
//	call METHOD         makes a request, and says "[CODE]" of its error
//	spawn COMMAND       starts a shell command in a new session, and never ends it
//	relay MODEL         streams a chat completion from $OPENAI_BASE_URL, and says each piece
//	plan DONE TOTAL     a plan of "step 1" and so on
//	spend TOKENS        reports the usage of one model call
//	usage TOKENS        sets the usage that the turn's result reports
//	update JSON         any update
//	raw TEXT            a line of standard output, with $SESSION replaced
//	log TEXT            a line of standard error
//	noise BYTES         that much standard error
//	mark NAME           makes [Agent.Reached] true
//	wait GATE           waits for [Agent.Open]
//	hang                waits for ever, even if cancelled
//	end [REASON]        answers the prompt now, and goes on with the steps after it
//	fail CODE TEXT      answers with an error
//	exit CODE           exits
package fakeagent

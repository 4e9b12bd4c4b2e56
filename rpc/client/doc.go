// Package client calls an acpd daemon, on this machine or another. With
// config/wire, which declares the params and results, it is acpd's public Go
// API: what was released keeps its meaning in every later release.
//
// # Errors
//
// What the daemon refuses is a [*wire.Error]; [wire.CodeOf] gives its code.
// [ErrNoDaemon], [ErrInterrupted] and [ErrClosed] say that there was no answer.
//
// # Restarts of the daemon
//
// Agents outlive their daemon, and so does a [Client]. [Dial] fails at once when
// no daemon is there, but from then on a call waits for a daemon that is away,
// for as long as its context and [Options.ReconnectTimeout] allow.
//
// When the connection breaks under a call, the call is sent again if that is
// harmless: every read and wait, Stop, Pause, CancelRun, Decide,
// ConfigureSession, CreateSession with a name, and Start and Prompt, which carry
// a key by which the daemon knows a repeat. Any other fails with
// [ErrInterrupted]. A refused token is never tried again.
//
// A [Stream] resumes where it broke off, and misses and repeats nothing.
//
// A connection that falls silent for [Options.SilenceTimeout] counts as broken.
//
// # Fleets
//
// A call that needs another node, or NATS, while that is away fails at once with
// [wire.CodeUnavailable], and [wire.ErrorData] says whether it may have taken
// effect. Only a Stream that has been open and a [Client.Wait] that has found its
// agent wait for the node, as they would for the daemon. They return that error
// if it stays away for too long.
//
// # Locks and goroutines
//
// A Client's connection has one goroutine that reads and one that writes, and [Client.Close] waits for
// both. A Stream has none. The goroutine with which [Client.Attach] reads its input is not waited for,
// because a read cannot be interrupted; it ends when that read returns. Nor is the one that pings a
// quiet connection, which ends with that connection at the latest.
//
// No lock is held while the network is waited for, and none is taken while another is held.
package client

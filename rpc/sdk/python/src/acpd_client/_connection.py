"""Calls and subscriptions over one WebSocket, for as long as it lasts."""

import asyncio
import contextlib
import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.protocol import State

from ._blocks import unpack
from ._errors import AcpdError, client_closed, from_reply
from ._message import Params, decode, encode_request
from ._socket import Socket
from .types import Event, Subscription

# Silence is counted in checks and not by the clock, so that time in which the program was
# suspended, or kept its event loop busy, is not held against the daemon.
_CHECKS_BEFORE_PING = 2
_CHECKS_BEFORE_DROP = 4

# A ping waits behind a large call. Until that has arrived, the only signs of life on a slow link
# are the daemon's own pings, which are at most 15 seconds apart.
_LARGE_CALL = 64 << 10
_SILENCE_DURING_LARGE_CALL = 20.0

# A daemon that answers "unavailable" because it is shutting down hangs up within this time.
_SHUTDOWN_GRACE = 1.0

_REASON_OF_CLOSE: dict[int, str] = {
    CloseCode.POLICY_VIOLATION: "unauthenticated",
    CloseCode.MESSAGE_TOO_BIG: "limit_exceeded",
}


class BrokenError(Exception):
    """The connection broke under a call, which the daemon may have run."""


class NotSentError(BrokenError):
    """The connection was broken already, so the daemon has not seen the call."""


@dataclass(eq=False)
class Listener:
    """Takes one subscription. Its functions are called in the order of the daemon's messages."""

    on_open: Callable[[Subscription], None]
    on_events: Callable[[list[Event], int], None]
    """Is given a batch, and about how many bytes it has as JSON."""
    named: asyncio.Future[str] | None = None
    """Is set once the call is sent. It gives the subscription's id, or "" if there is none."""
    wanted: bool = True


@dataclass
class _Pending:
    """A call that has not been answered. It stays pending if its caller is cancelled."""

    reply: asyncio.Future[Any]
    listener: Listener | None
    large: bool


class Connection:
    def __init__(self, socket: Socket, silence_timeout: float) -> None:
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done once no more messages can come. Wait for it without cancelling it."""
        self.failure: AcpdError | None = None
        """Why it ended, if a new connection would not fix that."""

        self._socket = socket
        self._ids = itertools.count(1)
        self._pending: dict[int, _Pending] = {}
        self._listeners: dict[str, Listener] = {}
        self._unsubscribing: set[asyncio.Task[None]] = set()
        self._reader = asyncio.create_task(self._read())
        self._watchdog = asyncio.create_task(self._drop_when_silent(silence_timeout))

    async def call(self, method: str, params: Params, listener: Listener | None = None) -> Any:
        """Send a call once. Only `subscribe` gives a listener."""
        call_id = next(self._ids)
        message = encode_request(call_id, method, params)
        if self._socket.state is not State.OPEN or self.ended.done():
            await asyncio.wait([self.ended])
            raise self.error(NotSentError)

        reply = asyncio.get_running_loop().create_future()
        if listener is not None:
            listener.named = asyncio.get_running_loop().create_future()
        self._pending[call_id] = _Pending(reply, listener, len(message) > _LARGE_CALL)
        try:
            # A cancelled send leaves no half message, since it hands over all the bytes at once.
            with contextlib.suppress(ConnectionClosed):  # the reader reports that
                await self._socket.send(message, text=True)
            answer = await reply
        finally:
            reply.cancel()
        if answer is None:
            raise self.error()
        if "error" in answer:
            raise from_reply(answer["error"])
        return answer["result"]

    async def subscribe(self, method: str, params: Params, listener: Listener) -> None:
        """Open a subscription. Whatever the outcome, `unsubscribe` must follow."""
        while True:
            # The daemon counts these against its limit until it has ended them.
            leaving = list(self._unsubscribing)
            try:
                await self.call(method, params, listener)
                return
            except AcpdError as error:
                if error.reason == "invalid_params" and "blocks" in params:
                    # The daemon, or the agent's node, may be of a release that has no blocks.
                    params = {key: value for key, value in params.items() if key != "blocks"}
                elif error.reason == "limit_exceeded" and leaving:
                    await asyncio.wait(leaving)
                else:
                    raise

    def unsubscribe(self, listener: Listener) -> None:
        """Give the listener nothing more, and end its subscription once the daemon has named it."""
        was_wanted = listener.wanted
        listener.wanted = False
        if not was_wanted or listener.named is None or self.ended.done():
            return
        task = asyncio.create_task(self._send_unsubscribe(listener.named))
        self._unsubscribing.add(task)
        task.add_done_callback(self._unsubscribing.discard)

    async def is_shutting_down(self, error: AcpdError) -> bool:
        """Say whether an error came from a daemon that is leaving, unlike one with a full disk."""
        if error.reason != "unavailable":
            return False
        await asyncio.wait([self.ended], timeout=_SHUTDOWN_GRACE)
        return self.ended.done()

    async def close(self) -> None:
        """Hang up without waiting for the daemon, which may be gone."""
        self._end(client_closed())
        await asyncio.wait([self._reader, self._watchdog, *self._unsubscribing])

    def error(self, broken: type[BrokenError] = BrokenError) -> Exception:
        """Return what to raise now that the connection has ended."""
        return broken() if self.failure is None else copy.copy(self.failure)

    def _end(self, failure: AcpdError | None) -> None:
        if self.ended.done():
            return
        self.failure = failure
        self.ended.set_result(None)
        self._socket.transport.abort()
        self._watchdog.cancel()
        for pending in self._pending.values():
            self._settle(pending, None)
        self._pending.clear()
        self._listeners.clear()

    async def _send_unsubscribe(self, named: asyncio.Future[str]) -> None:
        subscription = await named
        if self._listeners.pop(subscription, None) is None:
            return  # it never began, or has ended by itself
        with contextlib.suppress(BrokenError, AcpdError):  # it has ended either way
            await self.call("unsubscribe", {"subscription": subscription})

    async def _read(self) -> None:
        failure = None
        try:
            while True:
                self._dispatch(await self._socket.recv(decode=False))
                # `recv` does not yield while messages wait, and a stream's reader needs its turn.
                await asyncio.sleep(0)
        except ConnectionClosed as closed:
            frame = closed.rcvd or closed.sent
            if frame is not None and frame.code in _REASON_OF_CLOSE:
                message = f"the connection was closed: {frame.reason}"
                failure = AcpdError(_REASON_OF_CLOSE[frame.code], message)
        except AcpdError as error:
            failure = error
        finally:
            self._end(failure)

    def _dispatch(self, data: bytes) -> None:
        message = decode(data)
        if not isinstance(message, dict):
            raise AcpdError("internal_error", "the daemon's message is not JSON-RPC")
        if message.get("method") == "events":
            self._deliver(message["params"]["subscription"], message["params"]["events"], len(data))
            return
        pending = self._pending.pop(message.get("id", 0), None)
        if pending is not None:
            self._settle(pending, message)

    def _settle(self, pending: _Pending, answer: dict[str, Any] | None) -> None:
        """End a call with the daemon's answer, or with None if the connection has broken."""
        if pending.listener is not None:
            self._add_listener(pending.listener, answer.get("result") if answer else None)
        if not pending.reply.done():
            pending.reply.set_result(answer)

    def _add_listener(self, listener: Listener, opened: Subscription | None) -> None:
        if listener.named is not None and not listener.named.done():
            listener.named.set_result(opened["subscription"] if opened else "")
        if opened is None:
            return
        self._listeners[opened["subscription"]] = listener
        if listener.wanted:
            listener.on_open(opened)

    def _deliver(self, subscription: str, events: list[Event], size: int) -> None:
        listener = self._listeners.get(subscription)
        if listener is None or not events:
            return
        if events[-1]["type"] == "End":
            del self._listeners[subscription]
        if listener.wanted:
            listener.on_events(*unpack(events, size))

    async def _drop_when_silent(self, silence_timeout: float) -> None:
        interval = silence_timeout / _CHECKS_BEFORE_DROP
        silent_checks = 0
        while not self._is_dead(silent_checks, interval):
            if silent_checks == _CHECKS_BEFORE_PING:
                await self._ping()
            await asyncio.sleep(interval)
            silent_checks = 0 if self._socket.heard else silent_checks + 1
            self._socket.heard = False
        self._end(None)

    def _is_dead(self, silent_checks: int, interval: float) -> bool:
        if silent_checks < _CHECKS_BEFORE_DROP:
            return False
        if any(pending.large for pending in self._pending.values()):
            return silent_checks * interval >= _SILENCE_DURING_LARGE_CALL
        return True

    async def _ping(self) -> None:
        """Queue a ping, and wait neither for room to send it nor for its pong."""
        with contextlib.suppress(TimeoutError, ConnectionClosed):
            async with asyncio.timeout(0):
                _ = await self._socket.ping()

"""A stream's position, kept as the call that would resume it."""

from typing import Protocol

from ._message import Params
from .types import Event, Subscription


class Cursor(Protocol):
    method: str
    params: Params

    def pin(self, opened: Subscription) -> None:
        """Record what the params left to the daemon, such as "now" or the agent behind a name."""

    def advance(self, event: Event) -> None:
        """Move past an event."""


class EventCursor:
    method = "subscribe"

    def __init__(self, params: Params) -> None:
        self.params = params | {"batch": True, "after_lines": params.get("after_lines") or {}}

    def pin(self, opened: Subscription) -> None:
        if self.params.get("after_seq") is None:
            self.params["after_seq"] = opened["seq"]
        self.params["since"] = opened["since"]
        if "agent_id" in opened:
            self.params["agent_id"] = opened["agent_id"]

    def advance(self, event: Event) -> None:
        lines = self.params["after_lines"]
        if event["type"] == "LogLine":
            lines[event["agent_id"]] = event["line"]
        elif event["type"] == "Gap" and event.get("agent_id"):
            lines[event["agent_id"]] = event["to"]
        elif event["type"] == "Gap":
            self.params["after_seq"] = event["to"]
        elif event.get("seq"):
            self.params["after_seq"] = event.get("seq")
        if event["type"] == "Removed":
            lines.pop(event["agent_id"], None)


class LogCursor:
    method = "logs"

    def __init__(self, params: Params) -> None:
        self.params = params | {"follow": True, "batch": True, "blocks": True}

    def pin(self, opened: Subscription) -> None:
        self.params["agent_id"] = opened["agent_id"]
        self.params["after"] = opened.get("after", 0)
        self.params.pop("tail", None)
        self.params.pop("since", None)

    def advance(self, event: Event) -> None:
        # A search may send the start of a line after later lines, so the cursor never goes back.
        if event["type"] == "LogLine":
            self.params["after"] = max(self.params["after"], event["line"])
        elif event["type"] == "Gap":
            self.params["after"] = max(self.params["after"], event["to"])

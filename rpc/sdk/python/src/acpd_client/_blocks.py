"""The daemon sends a log in blocks of lines, and a reader is given an event for each line."""

from collections.abc import Iterator

from .types import Event, Level, LogBlockEvent, LogLineEvent

_LEVELS: dict[str, Level] = {"d": "debug", "i": "info", "w": "warn", "e": "error"}

# About how many more bytes of JSON a line takes as an event of its own than within a block.
_EVENT_OVERHEAD = 160


def unpack(packed: list[Event], size: int) -> tuple[list[Event], int]:
    """Put the lines of each block in its place, and return the size that they would have had."""
    events: list[Event] = []
    for event in packed:
        if event["type"] == "LogBlock":
            events.extend(_lines_of(event))
        else:
            events.append(event)
    return events, size + (len(events) - len(packed)) * _EVENT_OVERHEAD


def _lines_of(event: LogBlockEvent) -> Iterator[LogLineEvent]:
    block = event["block"]
    # `splitlines` would also split at characters that end no line of a log, such as a form feed.
    messages = block["text"].split("\n")
    unended = len(messages) - 1
    for i, letter in enumerate(block["levels"]):
        yield {
            "type": "LogLine",
            "agent_id": event["agent_id"],
            "time": event["time"],
            "line": block["line"] + i,
            "stream": block["stream"],
            "level": _LEVELS[letter],
            "message": messages[i],
            "partial": i == unended,
        }

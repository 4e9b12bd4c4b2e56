// The daemon sends a log in blocks of lines, and a reader is given an event for each line.

/** @import { Event, Level, LogBlockEvent, LogLineEvent } from "./api.js" */

/** @type {Record<string, Level>} */
const LEVELS = { d: "debug", i: "info", w: "warn", e: "error" };

/** About how much longer a line is as an event of its own, in JSON, than within a block. */
const EVENT_OVERHEAD = 160;

/**
 * Puts the lines of each block in its place.
 * @param {Event[]} packed @param {number} size The length of their message.
 * @returns {{events: Event[], size: number}} The size is what the message would have had without blocks.
 */
export function unpack(packed, size) {
  const events = packed.flatMap(/** @returns {Event | Event[]} */ (event) => (event.type === "LogBlock" ? linesOf(event) : event));
  return { events, size: size + (events.length - packed.length) * EVENT_OVERHEAD };
}

/** @param {LogBlockEvent} event @returns {LogLineEvent[]} */
function linesOf({ agent_id, time, block: { line, stream, levels, text } }) {
  const messages = text.split("\n");
  return Array.from(levels, (letter, i) => ({
    type: "LogLine",
    agent_id,
    time,
    line: line + i,
    stream,
    level: LEVELS[letter],
    message: messages[i],
    partial: i === messages.length - 1, // no newline follows it
  }));
}

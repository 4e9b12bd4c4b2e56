// A bounded window on one agent's log, which either follows its end or pages backwards.

import { NODE_AWAY, NODE_RETRY_MS } from "../api/link.js";
import { failedElsewhere, failedWith } from "../api/socket.js";
import { invalidate } from "../lib/frame.js";

const PAGE = 200;
const MAX_LINES = 2000;
const SEARCH_PAGE = 5000;
const SEARCH_PAGES = 20;
const MAX_LAG_MS = 2000;

export class Log {
  /** @type {LogLine[]} */
  lines = [];
  following = true;
  paging = false;
  /** Every line from this one on has been looked at. */
  from = 1;
  /** Whether the lines before from are no longer kept. */
  trimmed = false;
  error = "";
  /** @type {number | undefined} */
  #last;
  #level = "";
  #text = "";
  #follow = new AbortController();
  #resets = 0;

  /**
   * @param {import("./mirror.js").Mirror} mirror @param {string} id @param {AbortSignal} signal
   * @param {string} level @param {string} text
   */
  constructor(mirror, id, signal, level, text) {
    this.link = mirror.linkTo(mirror.agents.get(id)?.node);
    this.id = id;
    this.signal = signal;
    this.#level = level;
    this.#text = text.toLowerCase();
    signal.addEventListener("abort", () => this.#follow.abort());
    mirror.onEachMirror(signal, () => this.#resume());
    if (this.link !== mirror.link) this.link.onEachSocket(signal, () => this.#resume());
    // A follow ends with its agent, who may be restarted.
    mirror.watch(signal, (event) => event.type === "StateChange" && event.agent_id === id && this.#resume());
  }

  /** @param {string} level @param {string} text */
  filter(level, text) {
    this.#level = level;
    this.#text = text.toLowerCase();
    this.follow();
  }

  /** Goes to the end of the log, and stays there. */
  follow() {
    this.#resets++;
    Object.assign(this, { lines: [], following: true, paging: false, trimmed: false, from: 1, error: "" });
    this.#last = undefined;
    this.#resume();
    invalidate();
  }

  /** Keeps the lines as they are. */
  hold() {
    this.following = false;
    this.from = Math.min(this.from, this.lines[0]?.line ?? Infinity); // a skip may be under way
    this.#follow.abort();
    invalidate();
  }

  get hasEarlier() {
    return this.from > 1 && !this.trimmed;
  }

  async #resume() {
    this.#follow.abort();
    const { socket } = this.link;
    if (!this.following || !socket || this.signal.aborted) return;
    const { signal } = (this.#follow = new AbortController());
    const range = this.#last === undefined ? { tail: this.#text ? SEARCH_PAGE : PAGE } : { after: this.#last };
    const params = { agent_id: this.id, follow: true, level: this.#level || undefined, ...range };
    const isBehind = lagDetector();
    try {
      const { after = 0 } = await socket.stream("logs", params, signal, (events) => {
        this.#append(events);
        // Lines that would scroll past unseen are skipped, unless one of them may be what is sought.
        if (!this.#text && isBehind(events)) this.#skipAhead();
      });
      if (!signal.aborted && this.#last === undefined) [this.#last, this.from] = [after, after + 1];
      if (this.error === NODE_AWAY) this.error = "";
    } catch (error) {
      if (failedElsewhere(error)) setTimeout(() => signal.aborted || this.#resume(), NODE_RETRY_MS);
      if (failedWith(error, "conflict") && "after" in range) this.follow();
      else this.#fail(error);
    }
    invalidate();
  }

  #skipAhead() {
    this.#last = undefined;
    this.#resume();
  }

  /** @param {DaemonEvent[]} events */
  #append(events) {
    if (this.lines.length && this.lines[0].line < this.from) this.lines = []; // from before a skip
    for (const event of events) {
      if (event.type === "Gap") [this.#last, this.from, this.lines, this.trimmed] = [event.to, event.to + 1, [], true];
      if (event.type !== "LogLine") continue;
      this.#last = event.line;
      if (this.#matches(event)) this.lines.push(event);
    }
    if (this.lines.length > PAGE) {
      this.lines = this.lines.slice(-PAGE);
      [this.from, this.trimmed] = [this.lines[0].line, false];
    }
    invalidate();
  }

  /** Adds earlier lines. A search for text gives up after a while, and goes on at the next call. */
  async earlier() {
    if (this.paging) return;
    this.hold();
    this.paging = true;
    const resets = this.#resets;
    const params = { agent_id: this.id, level: this.#level || undefined, limit: this.#text ? SEARCH_PAGE : PAGE };
    try {
      for (let pages = 0, found = 0; !found && this.hasEarlier && pages < SEARCH_PAGES; pages++) {
        /** @type {{lines: LogLine[], more: boolean, gaps?: Gap[]}} */
        const page = await this.link.call("logs", { ...params, before: this.from });
        if (resets !== this.#resets) return;
        const matches = page.lines.filter((line) => this.#matches(line));
        const kept = matches.slice(-PAGE);
        if (kept.length < matches.length) this.from = kept[0].line;
        else if (page.more && page.lines.length) this.from = page.lines[0].line;
        else [this.from, this.trimmed] = [1, Boolean(page.gaps?.length)];
        this.lines = [...kept, ...this.lines].slice(0, MAX_LINES);
        found = kept.length;
      }
    } catch (error) {
      this.#fail(error);
    }
    this.paging = false;
    invalidate();
  }

  /** @param {LogLine} line */
  #matches(line) {
    return !this.#text || line.message.toLowerCase().includes(this.#text);
  }

  /** @param {unknown} error */
  #fail(error) {
    if (failedElsewhere(error)) this.error = NODE_AWAY;
    else if (!failedWith(error, "disconnected")) this.error = /** @type {Error} */ (error).message;
  }
}

/**
 * Returns a function that says whether a follow is losing ground. It compares each batch's
 * age with the least so far, so the browser's clock need not agree with the daemon's.
 * @returns {(events: DaemonEvent[]) => boolean}
 */
function lagDetector() {
  let least = Infinity;
  return (events) => {
    const last = events.at(-1);
    if (last?.type !== "LogLine") return false;
    const age = Date.now() - Date.parse(last.time);
    least = Math.min(least, age);
    return events.length > 1 && age - least > MAX_LAG_MS;
  };
}

// An agent's log. Scrolling up holds it still.

import { setQuery } from "../lib/address.js";
import { h, keyedList, setText, show } from "../lib/dom.js";
import { clock, count } from "../lib/format.js";
import { withoutColours } from "../lib/reveal.js";
import { watchScroll } from "../lib/scroll.js";
import { Log } from "../model/log.js";
import { button, search, select } from "./widgets.js";

const MAX_SHOWN = 2000;
const TYPING_PAUSE_MS = 200;

/** @param {import("./shell.js").Context} context @returns {View} */
export function logView({ mirror, id, query, signal }) {
  const text = search("Filter by text", query.get("text"));
  const level = select("Level", [["", "All levels"], ["info", "Info and above"], ["warn", "Warnings and errors"], ["error", "Errors"]], query.get("level"));
  const log = new Log(mirror, id, signal, level.value, text.value);
  const follow = button("Follow", () => (log.following ? log.hold() : log.follow()));
  const earlier = button("Earlier lines", () => log.earlier());
  const status = h("span", "muted");
  const lines = h("div");
  const rows = keyedList(lines, (/** @type {LogLine} */ line) => line.line, lineRow);
  const onscroll = () => {
    if (log.following && scroll.moved() < 0 && !scroll.nearEnd()) log.hold();
  };
  /** @type {HTMLElement} */
  const pane = h("div", { class: "log", role: "log", "aria-live": "off", "aria-label": "Log lines", tabindex: 0, onscroll }, lines);
  const scroll = watchScroll(pane);

  let typing = 0;
  function oninput() {
    setQuery({ level: level.value, text: text.value });
    clearTimeout(typing);
    typing = setTimeout(() => log.filter(level.value, text.value), TYPING_PAUSE_MS);
  }

  let drawn = "";
  function render() {
    onscroll(); // a busy log would otherwise be pinned again before the scroll is heard of
    follow.ariaPressed = String(log.following);
    earlier.disabled = !log.hasEarlier;
    setText(status, describe(log));
    show(status, status.textContent);
    if (scroll.resized()) scroll.settle(log.following);
    if (drawn === (drawn = `${log.lines[0]?.line} ${log.lines.at(-1)?.line} ${log.lines.length}`)) return;
    const anchor = /** @type {HTMLElement | null} */ (lines.firstElementChild);
    rows(log.lines);
    if (!log.following && anchor?.isConnected) pane.scrollTop = anchor.offsetTop - 0.8 * pane.clientHeight;
    scroll.settle(log.following);
  }

  const toolbar = h("div", { class: "toolbar", oninput }, h("h2", {}, "Log"), text, level, earlier, follow);
  return { element: h("section", "card", toolbar, pane, h("div", "pager", status)), render };
}

/** @param {Log} log */
function describe({ error, paging, lines, trimmed, hasEarlier, from, following }) {
  if (error) return error;
  if (paging) return "Reading earlier lines…";
  if (!lines.length) return hasEarlier ? `Nothing matches from line ${count(from)} on. Earlier lines may.` : "No lines to show.";
  const range = `Lines ${count(lines[0].line)} to ${count(lines[lines.length - 1].line)}.`;
  return range + (trimmed ? " Earlier ones are no longer kept." : "") + (following ? "" : " Held: press Follow for the latest.");
}

/** @param {LogLine} line @returns {Row<LogLine>} */
function lineRow({ time, level, message }) {
  const shown = withoutColours(message.slice(0, MAX_SHOWN));
  const text = h("span", {}, shown);
  if (message.length > MAX_SHOWN) text.append(button(`${count(message.length - MAX_SHOWN)} more`, () => setText(text, withoutColours(message)), "quiet"));
  return { element: h("div", `line ${level}`, h("time", {}, clock(time)), text), render() {} };
}

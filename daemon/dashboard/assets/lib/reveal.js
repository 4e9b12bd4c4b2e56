// Shows the characters with which text can look like something that it is not.

import { h } from "./dom.js";

// Controls, bidirectional and zero-width marks, and blanks that pass for a space. Tab and newline show as themselves.
const UNSEEN = /(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const UNSEEN_RUN = new RegExp(`((?:${UNSEEN.source})+)`, "u");
const MAX_MARKS = 500;

/** Spells out each unseen character. @param {string} text */
export function spell(text) {
  return text.replace(UNSEEN, (c) => `‹U+${(c.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

/** As spell, with the spellings highlighted. @param {string} text */
export function reveal(text) {
  const parts = text.split(UNSEEN_RUN);
  const rest = parts.splice(2 * MAX_MARKS).join("");
  const fragment = document.createDocumentFragment();
  fragment.append(...parts.map((part, i) => (i % 2 ? h("mark", "unseen", spell(part)) : part)), spell(rest));
  return fragment;
}

/** Drops a terminal's colour and cursor codes. @param {string} text */
export const withoutColours = (text) => text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "");

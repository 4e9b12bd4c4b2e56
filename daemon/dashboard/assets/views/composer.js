// The box that sends a prompt: to a profile, or to a session of one's own.

import { uniqueKey } from "../api/link.js";
import { h, show } from "../lib/dom.js";
import { placement } from "./placement.js";
import { attempt } from "./widgets.js";

/**
 * @param {import("./shell.js").Context} context @param {boolean} isNew @param {(run: Run) => void} onSent
 * @returns {Row<Session | undefined>}
 */
export function composer({ link, mirror }, isNew, onSent) {
  const where = placement(mirror, "agent:prompt");
  const send = h("button", "primary", "Send");
  let key = uniqueKey(); // the same for a retry, which then cannot run twice
  let session_id = "";

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }
  const message = h("textarea", { rows: 2, required: true, placeholder: "Write a prompt", "aria-label": "Prompt", autocapitalize: "off", onkeydown });

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    attempt(send, async () => {
      const sent = message.value;
      const run = await link.call("prompt", { ...(isNew ? where.params() : { session_id }), message: sent, client_msg_id: key });
      if (message.value === sent) message.value = "";
      key = uniqueKey();
      onSent(run);
    });
  }
  const element = h("form", { class: "composer", onsubmit, oninput: () => (key = uniqueKey()) },
    message, h("div", "actions", h("span", "muted hint", "Enter sends. Shift+Enter adds a line."), isNew && where.profile, isNew && where.node, send));

  return {
    element,
    render(session) {
      session_id = session?.session_id ?? "";
      if (isNew) where.render();
      show(element, isNew
        ? where.profile.length
        : session?.owner === link.identity.name && link.can("agent:prompt", mirror.profile(session.profile, session.node)));
    },
  };
}

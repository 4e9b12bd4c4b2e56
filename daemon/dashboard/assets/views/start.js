// Starts an agent from a profile.

import { uniqueKey } from "../api/link.js";
import { h, setText, show } from "../lib/dom.js";
import { commandLine } from "../lib/format.js";
import { placement } from "./placement.js";
import { button, dialog, field } from "./widgets.js";

/** @param {import("./shell.js").Context} context @returns {View} */
export function startButton({ link, mirror }) {
  function open() {
    const where = placement(mirror, "agent:write");
    const name = h("input", { placeholder: "Optional", autocapitalize: "off", spellcheck: "false" });
    const command = h("pre", "code");
    let key = "";
    const oninput = () => {
      key = uniqueKey();
      setText(command, commandLine(where.chosen()?.spec ?? {}));
    };
    oninput();
    dialog({
      title: "Start an agent",
      verb: "Start",
      body: [h("div", { class: "stack", oninput }, field("Profile", where.profile), where.node && field("Node", where.node), command, field("Name", name))],
      async action() {
        const agent = await link.call("start", { ...where.params(), name: name.value.trim() || undefined, idempotency_key: key });
        mirror.refresh(agent.agent_id);
        location.hash = `#/agents/${agent.agent_id}`;
      },
    });
  }
  const element = button("Start agent", open, "primary");
  return { element, render: () => show(element, mirror.usableProfiles("agent:write").length) };
}

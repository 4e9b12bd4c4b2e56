// The buttons that change an agent: those that its state and the token allow.

import { h, setText, show } from "../lib/dom.js";
import { finished } from "../model/fleet.js";
import { button, dialog, field } from "./widgets.js";

/** @param {import("./shell.js").Context} context @returns {Row<Agent>} */
export function controls({ link, fleet, id }) {
  const element = h("div", "actions");
  if (!link.can("agent:write")) return { element, render() {} };

  /** @param {string} method @param {object} [params] */
  const act = (method, params) => link.call(method, { agent_id: id, ...params });
  const mayRaise = !["service", "guest"].includes(link.identity.role);

  function pauseOrResume() {
    const agent = fleet.agents.get(id);
    const budget = agent && spentBudget(agent);
    if (agent?.state !== "paused") return act("pause");
    if (!budget || !mayRaise) return act("resume");
    const used = budget === "max_tokens" ? agent.metrics.tokens_used : agent.metrics.tool_calls;
    const limit = h("input", { type: "number", min: 1, required: true, value: 2 * Math.max(used, agent.spec.limits?.[budget] ?? 0) });
    return dialog({
      title: "Raise the budget",
      verb: "Raise and resume",
      body: [h("p", "muted", `${agent.name} has spent its budget.`), field(budget === "max_tokens" ? "Tokens" : "Tool calls", limit)],
      action: () => act("resume", { limits: { [budget]: limit.valueAsNumber } }),
    });
  }

  const confirmRemoval = () => dialog({
    title: `Remove ${fleet.agents.get(id)?.name}?`,
    verb: "Remove",
    style: "danger",
    body: [h("p", "muted", "Its record and its log will be deleted.")],
    action: () => act("remove").then(() => (location.hash = "#/agents")),
  });

  const toggle = button("Pause", pauseOrResume); // one button, so that the focus stays on it
  const restart = button("Restart", () => act("restart"));
  const stop = button("Stop", () => act("stop"), "danger");
  const remove = button("Remove", confirmRemoval, "danger");
  element.append(toggle, restart, stop, remove);

  /** @param {Agent} agent */
  function render(agent) {
    setText(toggle, agent.state === "paused" ? "Resume" : "Pause");
    show(toggle, agent.state === "running" || agent.state === "paused");
    show(restart, link.can("agent:write", fleet.profile(agent.profile)));
    show(stop, !finished(agent));
    show(remove, finished(agent));
  }
  return { element, render };
}

/** @param {Agent} agent */
const spentBudget = ({ reason }) => (reason === "max_tokens" || reason === "max_tool_calls" ? reason : null);

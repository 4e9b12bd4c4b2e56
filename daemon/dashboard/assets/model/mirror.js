// A mirror of the daemon's agents and pending approvals: a list, and then the events after it.

import { failedWith } from "../api/socket.js";
import { invalidate } from "../lib/frame.js";

const TYPES = ["StateChange", "ProgressUpdate", "Removed", "RunChange", "ApprovalRequested", "ApprovalDecided"];
const MAX_INSPECTIONS = 16;

export const STATES = ["starting", "running", "paused", "stopping", "backoff", "stopped", "completed", "failed"];

/** @param {Agent} agent */
export const finished = ({ state }) => state === "stopped" || state === "completed" || state === "failed";

/** Returns what counts against an agent's max_tokens, or just its own total if no such limit is in force. @param {Agent} agent */
export function tokensOf({ budget, metrics, spec }) {
  const limit = spec.limits?.max_tokens;
  return budget && limit ? { value: Math.max(0, budget.tokens_used), limit } : { value: metrics.tokens_used };
}

export class Mirror {
  /** @type {Map<string, Agent>} */
  agents = new Map();
  /** @type {Map<string, Approval>} */
  approvals = new Map();
  /** @type {Profile[]} */
  profiles = [];
  loaded = false;
  error = "";
  /** @type {Set<(event: DaemonEvent) => void>} */
  #watchers = new Set();
  /** @type {Set<string>} Agents that wait their turn to be inspected. */
  #stale = new Set();
  /** @type {Map<string, DaemonEvent[]>} The events that have come during each inspection, and may be newer than it. */
  #inspections = new Map();
  /** @type {import("../api/socket.js").Socket | null} */
  #mirrored = null;
  #starts = new EventTarget();

  /** @param {import("../api/link.js").Link} link */
  constructor(link) {
    this.link = link;
    link.onEachSocket(link.signal, (socket) => this.#begin(socket));
  }

  /** @param {import("../api/socket.js").Socket} socket */
  async #begin(socket) {
    try {
      const agents = await socket.list("list", "agents");
      const [approvals, profiles] = await Promise.all([socket.list("approval.list", "approvals"), socket.list("profile.list", "profiles")]);
      this.agents = new Map(agents.items.map((agent) => [agent.agent_id, agent]));
      this.approvals = new Map(approvals.items.map((approval) => [approval.approval_id, approval]));
      this.profiles = profiles.items;
      await socket.stream("subscribe", { after_seq: agents.seq, types: TYPES }, socket.signal, (events) => {
        for (const event of events) {
          if (event.type === "Gap") return socket.close(); // the next socket lists again
          this.#receive(event);
        }
        invalidate();
      });
      this.#mirrored = socket;
      this.#starts.dispatchEvent(new Event("start"));
      this.loaded = true;
      this.error = "";
    } catch (error) {
      if (!failedWith(error, "disconnected")) this.error = /** @type {Error} */ (error).message;
      if (!failedWith(error, "forbidden")) setTimeout(() => socket.close(), 3000);
    }
    invalidate();
  }

  /** @param {DaemonEvent} event */
  #receive(event) {
    if (event.type === "ApprovalRequested") this.approvals.set(event.approval.approval_id, event.approval);
    if (event.type === "ApprovalDecided") this.approvals.delete(event.approval.approval_id);
    if (event.type === "StateChange" || event.type === "ProgressUpdate" || event.type === "Removed") {
      this.#inspections.get(event.agent_id)?.push(event);
      this.#apply(event);
    }
    if (event.type === "StateChange") this.refresh(event.agent_id); // for what the event does not carry
    for (const watcher of this.#watchers) watcher(event);
  }

  /** @param {DaemonEvent} event */
  #apply(event) {
    const agent = "agent_id" in event && this.agents.get(event.agent_id);
    if (!agent) return;
    if (event.type === "Removed") this.agents.delete(agent.agent_id);
    if (event.type === "StateChange") Object.assign(agent, { state: event.new_state, reason: event.reason, exit_code: event.exit_code });
    if (event.type === "ProgressUpdate") {
      Object.assign(agent, { progress: event.progress, current_task: event.current_task });
      if (agent.budget) {
        // The event has only the agent's own totals. What others spend, and a renewal, come with the next inspection.
        agent.budget.tokens_used += event.tokens_used - agent.metrics.tokens_used;
        agent.budget.tool_calls += event.tool_calls - agent.metrics.tool_calls;
      }
      Object.assign(agent.metrics, { tokens_used: event.tokens_used, tool_calls: event.tool_calls });
    }
  }

  /** @param {AbortSignal} signal @param {(event: DaemonEvent) => void} watcher */
  watch(signal, watcher) {
    this.#watchers.add(watcher);
    signal.addEventListener("abort", () => this.#watchers.delete(watcher));
  }

  /**
   * Runs task on each socket once its events are flowing, so that watch misses no change to what task reads.
   * @param {AbortSignal} signal @param {(socket: import("../api/socket.js").Socket) => unknown} task
   */
  onEachMirror(signal, task) {
    const run = () => this.#mirrored && this.#mirrored === this.link.socket && task(this.#mirrored);
    this.#starts.addEventListener("start", run, { signal });
    run();
  }

  /** Reads an agent again soon. @param {string} id */
  refresh(id) {
    this.#stale.add(id);
    this.#inspectStale();
  }

  /** @param {string} id */
  awaits(id) {
    return this.#stale.has(id) || this.#inspections.has(id);
  }

  #inspectStale() {
    for (const id of this.#stale) {
      if (this.#inspections.size >= MAX_INSPECTIONS) return;
      if (!this.#inspections.has(id)) this.#inspect(id);
    }
  }

  /** @param {string} id */
  async #inspect(id) {
    /** @type {DaemonEvent[]} */
    const meanwhile = [];
    this.#stale.delete(id);
    this.#inspections.set(id, meanwhile);
    // If this fails, a Removed event or the next socket's list puts things right.
    const agent = await this.link.call("inspect", { agent_id: id }).catch(() => null);
    this.#inspections.delete(id);
    if (agent) {
      this.agents.set(id, agent);
      for (const event of meanwhile) this.#apply(event);
      this.onInspected(agent);
    }
    invalidate();
    this.#inspectStale();
  }

  /** @type {(agent: Agent) => void} */
  onInspected = () => {};

  /** @param {string | null | undefined} name */
  profile(name) {
    return this.profiles.find((profile) => profile.name === name);
  }

  /** Returns the profiles that the token may use in this way. @param {"agent:write" | "agent:prompt"} permission */
  usableProfiles(permission) {
    return this.profiles.filter((p) => this.link.can(permission, p) && (permission === "agent:write" || p.spec.protocol === "acp"));
  }
}

// The conversations that the token may see, and which of them have a run going.

import { failedElsewhere, failedWith } from "../api/socket.js";
import { invalidate } from "../lib/frame.js";
import { isActive } from "./transcript.js";

export class Sessions {
  /** @type {Map<string, Session>} */
  all = new Map();
  loaded = false;
  error = "";
  /** @type {(run: Run) => void} Called with each run that begins. */
  onRun = () => {};
  /** @type {Map<string, {session_id?: string, state: string}>} The runs that are active, or have changed since the list. */
  #runs = new Map();

  /** @param {import("./mirror.js").Mirror} mirror @param {AbortSignal} signal */
  constructor(mirror, signal) {
    this.link = mirror.link;
    this.mirror = mirror;
    mirror.onEachMirror(signal, (socket) => this.#attempt(this.#list(socket)));
    mirror.watch(signal, (event) => event.type === "RunChange" && this.#attempt(this.#change(event.run_id, event.new_state)));
  }

  /** Returns the state of each session that has an active run. */
  activity() {
    const active = [...this.#runs.values()].filter((run) => isActive(run.state));
    return new Map(active.reverse().map((run) => [run.session_id, run.state]));
  }

  /** @param {import("../api/socket.js").Socket} socket */
  async #list(socket) {
    this.#runs.clear();
    for (const session of (await this.mirror.gather(socket, "session.list", "sessions")).items) this.all.set(session.session_id, session);
    this.loaded = true;
    for (const state of ["running", "awaiting_approval", "queued"]) {
      for (const { run_id, session_id } of (await this.mirror.gather(socket, "run.list", "runs", { state })).items) {
        if (!this.#runs.has(run_id)) this.#runs.set(run_id, { session_id, state });
      }
    }
  }

  /** @param {string} run_id @param {string} state */
  async #change(run_id, state) {
    const known = this.#runs.get(run_id);
    if (known) return void (known.state = state);
    /** @type {{session_id?: string, state: string}} */
    const entry = { state };
    this.#runs.set(run_id, entry);
    /** @type {Run} */
    const run = await this.link.call("run.get", { run_id });
    entry.session_id = run.session_id;
    this.onRun(run);
    this.all.set(run.session_id, await this.link.call("session.get", { session_id: run.session_id }));
  }

  /** @param {Promise<void>} work */
  #attempt(work) {
    work.catch((error) => {
      if (failedElsewhere(error)) this.mirror.nodes.doubt(); // which leads to another list
      else if (!failedWith(error, "disconnected", "not_found")) this.error = error.message;
    }).finally(invalidate);
  }
}

// JSON-RPC over one WebSocket, for as long as it lasts.

import { parse } from "../lib/json.js";

export class CallError extends Error {
  /** @param {string} reason the protocol's, or "disconnected" @param {string} message @param {boolean} [elsewhere] whether another node or NATS is to blame */
  constructor(reason, message, elsewhere = false) {
    super(message);
    this.reason = reason;
    this.elsewhere = elsewhere;
  }
}

/** @param {unknown} error @param {string[]} reasons */
export const failedWith = (error, ...reasons) => error instanceof CallError && reasons.includes(error.reason);

/** @param {unknown} error */
export const failedElsewhere = (error) => error instanceof CallError && error.elsewhere;

export const disconnected = () => new CallError("disconnected", "The connection to the daemon is down.");

/** @typedef {(events: DaemonEvent[]) => void} Listener */

export class Socket {
  #ws;
  #lastId = 0;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  /** @type {Map<string, Listener>} */
  #listeners = new Map();
  #life = new AbortController();
  /** Aborts when the socket closes. */
  signal = this.#life.signal;

  constructor() {
    const url = new URL("rpc", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const ws = (this.#ws = new WebSocket(url));
    ws.onmessage = ({ data }) => this.#receive(parse(data));
    ws.onclose = () => this.close();
    /** @type {Promise<unknown>} */
    this.closed = new Promise((resolve) => this.signal.addEventListener("abort", resolve));
    /** @type {Promise<unknown>} Also settles if the socket never opens. */
    this.opened = Promise.race([this.closed, new Promise((resolve) => (ws.onopen = resolve))]);
  }

  /** Does not wait for the other end, which may be gone. */
  close() {
    this.#ws.close();
    for (const { reject } of this.#calls.values()) reject(disconnected());
    this.#calls.clear();
    this.#life.abort();
  }

  /** @param {string} method @param {object} [params] @returns {Promise<any>} */
  call(method, params = {}) {
    return new Promise((resolve, reject) => this.#send(method, params, resolve, reject));
  }

  /** Reads every page of a list. @param {string} method @param {string} key @param {object} [params] */
  async list(method, key, params = {}) {
    /** @type {any[]} */
    const items = [];
    /** @type {string[]} */
    const unreachable = [];
    for (let cursor; ; ) {
      const page = await this.call(method, { ...params, cursor });
      items.push(...(page[key] ?? []));
      unreachable.push(...(page.unreachable ?? []));
      if (!(cursor = page.next_cursor)) return { items, unreachable, seq: /** @type {number} */ (page.seq) };
    }
  }

  /**
   * Passes the events of a subscription to listener until signal aborts.
   * @param {"subscribe" | "logs"} method @param {object} params @param {AbortSignal} signal @param {Listener} listener
   * @returns {Promise<{after?: number}>}
   */
  stream(method, params, signal, listener) {
    return new Promise((resolve, reject) => {
      /** @param {{subscription: string, after?: number}} reply */
      const begin = (reply) => {
        const { subscription } = reply;
        const end = () => {
          this.#listeners.delete(subscription);
          this.call("unsubscribe", { subscription }).catch(() => {}); // it may have ended by itself
        };
        this.#listeners.set(subscription, listener);
        if (signal.aborted) end();
        else signal.addEventListener("abort", end, { signal: this.signal });
        resolve(reply);
      };
      this.#send(method, { ...params, batch: true }, begin, reject);
    });
  }

  /** @param {string} method @param {object} params @param {(result: any) => void} resolve @param {(error: Error) => void} reject */
  #send(method, params, resolve, reject) {
    if (this.#ws.readyState !== WebSocket.OPEN) return reject(disconnected());
    this.#calls.set(++this.#lastId, { resolve, reject });
    this.#ws.send(JSON.stringify({ jsonrpc: "2.0", id: this.#lastId, method, params }));
  }

  /** @param {any} message */
  #receive({ id, method, params, result, error }) {
    if (method === "events") return this.#listeners.get(params.subscription)?.(params.events);
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (error) call?.reject(new CallError(error.data?.reason, error.data?.detail ?? error.message, error.data?.may_have_taken_effect !== undefined));
    else call?.resolve(result);
  }
}

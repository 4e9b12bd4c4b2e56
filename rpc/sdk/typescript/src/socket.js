// JSON-RPC over one WebSocket, for as long as it lasts.

import { unpack } from "./blocks.js";
import { AcpdError, disconnected, fromReply } from "./errors.js";

/** @import { Event, Subscription } from "./api.js" */
/** @import { ErrorObject } from "./errors.js" */

const MIB = 1024 ** 2;
/** The most that the daemon takes in a message. It closes the connection on a larger one. */
const MAX_BYTES = 4 * MIB;
const MAX_BYTES_OF = new Map([["prompt", 28 * MIB], ["authenticate", MIB / 16]]);

// What may keep a slow connection busy for long.
const LARGE_CALL_BYTES = MIB / 16;
const LARGE_REPLIES = new Set([
  "list", "logs", "audit.list", "run.get", "run.wait", "run.events", "run.attachment", "run.list", "run.cancel",
  "session.list", "session.diff", "approval.list", "approval.get", "approval.decide", "usage.report", "format.diff",
  "format.markdown",
]);

/**
 * @typedef {object} SocketOptions
 * @property {(text: string) => unknown} [parse] Reads a message, in place of JSON.parse.
 * @property {() => void} [hangUp] Ends the WebSocket with no closing handshake, where that can be done.
 * @property {() => number} [bytesReceived] Counts the bytes of messages, whole or not, where that can be done.
 */

/**
 * What a subscription is handed to. These are callbacks because events may follow their reply at once,
 * before a promise could settle.
 * @typedef {object} Listener
 * @property {(reply: Subscription) => void} onOpen
 * @property {(events: Event[], size: number) => void} onEvents The size is about the length of their JSON.
 * @property {() => void} [onClose] The socket has closed under the subscription.
 */

/** @typedef {{resolve(result: unknown): void, reject(error: AcpdError): void, large: boolean}} PendingCall */
/** @typedef {{subscription: string, events: Event[]}} Batch */
/** @typedef {{id: number, method?: string, params: Batch, result?: unknown, error?: ErrorObject}} Message */

export class Socket {
  #ws;
  #options;
  #lastId = 0;
  /** @type {Map<number, PendingCall>} */
  #calls = new Map();
  /** @type {Map<string, Listener>} The subscriptions that the daemon has, as far as it has said. */
  #listeners = new Map();
  /** @type {Set<Promise<unknown>>} */
  #leaving = new Set();
  #life = new AbortController();
  /** @type {unknown} Why it closed, if that is known. */
  #cause;
  #heard = false;
  #received = 0;
  #unsent = 0;

  /** Aborts when the socket closes. */
  signal = this.#life.signal;
  /** The code with which the other end closed it, or 0. */
  closeCode = 0;

  /** @param {WebSocket} ws which is still connecting @param {SocketOptions} [options] */
  constructor(ws, options = {}) {
    this.#ws = ws;
    this.#options = options;
    ws.onmessage = (event) => this.#receive(String(event.data));
    ws.onclose = ({ code }) => {
      this.closeCode = code;
      this.close();
    };
    /** @type {Promise<unknown>} */
    this.closed = new Promise((resolve) => this.signal.addEventListener("abort", resolve));
    /** @type {Promise<unknown>} Also settles if the socket never opens. */
    this.opened = Promise.race([this.closed, new Promise((resolve) => (ws.onopen = resolve))]);
  }

  /** Whether a call that is made now will be sent. */
  get isOpen() {
    return this.#ws.readyState === this.#ws.OPEN;
  }

  /** Whether a part of a message counts as movement. A browser says nothing of a message until all of it has come. */
  get seesProgress() {
    return this.#options.bytesReceived !== undefined;
  }

  /**
   * Opens the socket and greets the daemon on it. Closes the socket if that fails or takes too long.
   * @template T @param {Attempt} attempt @param {() => T | Promise<T>} greet @returns {Promise<T>}
   */
  async open({ timeout, signal }, greet) {
    const abort = () => this.close();
    const timer = setTimeout(() => this.close(new Error(`it was silent for ${Math.round(timeout)} ms`)), timeout);
    signal?.addEventListener("abort", abort);
    try {
      await this.opened;
      if (!this.isOpen) throw disconnected(this.#cause);
      return await greet();
    } catch (error) {
      this.close();
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Does not wait for the other end, which may be gone. @param {unknown} [cause] */
  close(cause) {
    if (this.signal.aborted) return;
    this.#cause = cause;
    if (this.#options.hangUp) this.#options.hangUp();
    else this.#ws.close();
    for (const call of this.#calls.values()) call.reject(disconnected(cause));
    this.#calls.clear();
    for (const listener of this.#listeners.values()) listener.onClose?.();
    this.#listeners.clear();
    this.#life.abort();
  }

  /** Says whether something has come, or an upload has got further, since this was last asked. */
  hasMoved() {
    const received = this.#options.bytesReceived?.() ?? 0;
    const moved = this.#heard || received > this.#received || this.#ws.bufferedAmount < this.#unsent;
    this.#heard = false;
    this.#received = received;
    this.#unsent = this.#ws.bufferedAmount;
    return moved;
  }

  /** Says whether a call is unanswered that may keep a working connection silent for long. */
  expectsMuch() {
    return [...this.#calls.values()].some(({ large }) => large);
  }

  /** @param {string} method @param {object} [params] @returns {Promise<unknown>} */
  call(method, params = {}) {
    return new Promise((resolve, reject) => this.#send(method, params, resolve, reject));
  }

  /**
   * Passes a subscription's events to the listener, until its End event or {@link unsubscribe}.
   * @param {"subscribe" | "logs"} method @param {object} params @param {Listener} listener
   * @returns {Promise<Subscription>}
   */
  subscribe(method, params, listener) {
    return new Promise((resolve, reject) => {
      /** @param {Subscription} reply */
      const begin = (reply) => {
        this.#listeners.set(reply.subscription, listener);
        listener.onOpen(reply);
        resolve(reply);
      };
      const batched = { ...params, batch: true };
      if (method === "logs") this.#follow(batched, begin, reject);
      else this.#send(method, batched, begin, reject);
    });
  }

  /**
   * Asks for a log in blocks, or else in lines: the daemon, or the agent's node, may be of a release that has no blocks.
   * @param {object} params @param {PendingCall["resolve"]} resolve @param {(error: unknown) => void} reject
   */
  #follow(params, resolve, reject) {
    this.#send("logs", { ...params, blocks: true }, resolve, (refusal) => {
      if (refusal.reason !== "invalid_params") return reject(refusal);
      try {
        this.#send("logs", { ...params, blocks: undefined }, resolve, reject);
      } catch (error) {
        reject(error);
      }
    });
  }

  /** Drops the events that are still on their way. Does nothing if the subscription has ended. @param {string} subscription */
  unsubscribe(subscription) {
    if (!this.#listeners.delete(subscription)) return;
    this.#noteLeaving(this.call("unsubscribe", { subscription }));
  }

  /** Unsubscribes as soon as the daemon has named the subscription. @param {Promise<Subscription>} reply */
  unsubscribeWhenOpen(reply) {
    this.#noteLeaving(reply.then(async ({ subscription }) => {
      if (this.#listeners.delete(subscription)) await this.call("unsubscribe", { subscription });
    }));
  }

  /** Returns a promise for each subscription that was given up, and that the daemon may still count against its limit. */
  leaving() {
    return [...this.#leaving];
  }

  /** @param {Promise<unknown>} ended which fails only if the subscription is gone anyway */
  #noteLeaving(ended) {
    const settled = ended.catch(() => {});
    this.#leaving.add(settled);
    void settled.then(() => this.#leaving.delete(settled));
  }

  /**
   * Throws if the call cannot be sent.
   * @param {string} method @param {object} params @param {PendingCall["resolve"]} resolve @param {PendingCall["reject"]} reject
   */
  #send(method, params, resolve, reject) {
    if (!this.isOpen) throw disconnected(this.#cause);
    const id = ++this.#lastId;
    const message = encode(id, method, params);
    const bytes = new TextEncoder().encode(message).length;
    const limit = MAX_BYTES_OF.get(method) ?? MAX_BYTES;
    if (bytes > limit) throw tooLarge(bytes, limit);
    const large = bytes > LARGE_CALL_BYTES || (LARGE_REPLIES.has(method) && !this.seesProgress);
    this.#calls.set(id, { resolve, reject, large });
    this.#ws.send(message);
  }

  /** @param {string} text */
  #receive(text) {
    this.#heard = true;
    const message = decode(text, this.#options.parse ?? JSON.parse);
    if (!message) return this.close(new Error("it sent a message that is not JSON-RPC"));
    if (message.method === "events") return this.#deliver(message.params, text.length);
    const call = this.#calls.get(message.id);
    this.#calls.delete(message.id);
    if (message.error) call?.reject(fromReply(message.error));
    else call?.resolve(message.result);
  }

  /** @param {Batch} batch @param {number} size */
  #deliver({ subscription, events }, size) {
    const listener = this.#listeners.get(subscription);
    if (events.at(-1)?.type === "End") this.#listeners.delete(subscription);
    if (!listener) return;
    const unpacked = unpack(events, size);
    listener.onEvents(unpacked.events, unpacked.size);
  }
}

/** @typedef {{timeout: number, signal?: AbortSignal}} Attempt The bounds of one attempt to connect. */

/** @param {number} id @param {string} method @param {object} params */
function encode(id, method, params) {
  try {
    return JSON.stringify({ jsonrpc: "2.0", id, method, params }); // a large prompt's method must come before its params
  } catch (cause) {
    throw new AcpdError("invalid_params", `The params of ${method} cannot be written as JSON: ${String(cause)}`, { cause });
  }
}

/** @param {string} text @param {(text: string) => unknown} parse */
function decode(text, parse) {
  try {
    return /** @type {Message | null} */ (parse(text));
  } catch {
    return null;
  }
}

/** @param {number} bytes @param {number} limit */
function tooLarge(bytes, limit) {
  const rounded = Math.ceil((10 * bytes) / MIB) / 10; // up, so that it never reads as the limit itself
  const most = limit < MIB ? `${limit / 1024} KiB` : `${limit / MIB} MiB`;
  return new AcpdError("limit_exceeded", `That is too large to send: it comes to ${rounded} MiB, and the daemon takes at most ${most}.`);
}

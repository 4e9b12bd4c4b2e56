// The public API of acpd-client. The types of params, results and events are generated, in api.d.ts.

import type { ErrorData, Event, GapEvent, LogLineEvent, LogsParams, Methods, Run, SubscribeParams } from "./api.js";

export type * from "./api.js";

/** Connects to a daemon. It tries once; from then on the client reconnects by itself, until it is closed. */
export function connect(options?: ConnectOptions): Promise<Client>;

export interface ConnectOptions {
  /** Such as "wss://build-1:7420". "http" and "https" work too, and "/rpc" is added. In Node it defaults to ACPD_URL. */
  url?: string | URL | undefined;
  /** In Node it defaults to ACPD_TOKEN. */
  token?: string | undefined;
  /** How many milliseconds a call or a stream waits for a daemon, or a node, that is away. The default is for ever. */
  reconnectTimeout?: number | undefined;
  /** After how many milliseconds a connection that is silent, although asked, is replaced. The default is 11,000. */
  silenceTimeout?: number | undefined;
  /** Is told why calls or streams have begun to wait for a daemon or a node. */
  onOutage?: ((error: AcpdError) => void) | undefined;
  /** In Node, the authorities to trust in place of the usual ones, as PEM. A browser trusts only its own. */
  ca?: string | Uint8Array | (string | Uint8Array)[] | undefined;
}

export interface CallOptions {
  /** Stops the waiting, which then fails with the signal's reason. It does not undo what the daemon has been asked. */
  signal?: AbortSignal | undefined;
}

export interface Client {
  /** Calls a method. After a broken connection the call is sent again, if that is safe. */
  call<M extends Method>(method: M, ...rest: Arguments<M>): Promise<Result<M>>;
  /** Gives every item of a list, reading its pages as they are needed. */
  listAll<M extends ListMethod>(method: M, params?: Params<M>, options?: CallOptions): AsyncGenerator<Item<M>, void>;
  /** Gives an agent's log and then each new line, and ends when the agent has finished. */
  follow(params: Params<"logs">, options?: CallOptions): Stream<LogLineEvent | GapEvent>;
  /** Gives the events that the params select, from now on or from their cursor. */
  subscribe(params?: Omit<SubscribeParams, "batch">, options?: CallOptions): Stream<Event>;
  /** Sends a message to an agent, at once. */
  prompt(params: Params<"prompt">, options?: CallOptions): Turn;
  /** Ends the client's calls and streams with the reason "closed". Prompts on their way get up to 5 seconds first. Agents go on. */
  close(): Promise<void>;
}

/**
 * Events that come once each and in order, whatever happens to the connection. A Gap event names what the
 * daemon no longer keeps. Leaving a loop over a stream closes it.
 */
export interface Stream<E> extends AsyncIterableIterator<E> {
  /** Returns once the daemon has the subscription. What happens from then on will be in the stream. */
  opened(): Promise<void>;
  /** Unsubscribes, and ends a loop over the stream with no error. */
  close(): void;
}

/** A loop over a turn gives its run's events, from the first to the one that makes it final. Leaving the loop does not cancel the run. */
export interface Turn extends AsyncIterable<Event> {
  /** Returns the run as it was when the daemon took the prompt. */
  opened(): Promise<Run>;
  /** Returns the run once it is final, in whichever state. Its events need not be read. */
  result(): Promise<Run>;
}

/** Every failure, but for that of an aborted signal. */
export class AcpdError extends Error {
  constructor(reason: ErrorReason, message: string, details?: { code?: number; data?: ErrorDetails; cause?: unknown });
  readonly name: "AcpdError";
  readonly reason: ErrorReason;
  /** The protocol's code. The client's own three reasons have none. */
  readonly code: number | undefined;
  readonly data: ErrorDetails;
}

export type ErrorReason =
  // No daemon answered in time.
  | "no_daemon"
  // The connection broke under a call that could not be sent again, so it may have taken effect.
  | "interrupted"
  // The client was closed.
  | "closed"
  // The others are the protocol's, to which a release may add.
  | "parse_error" | "invalid_request" | "method_not_found" | "invalid_params" | "internal_error"
  | "unauthenticated" | "forbidden" | "not_found" | "invalid_state" | "conflict" | "limit_exceeded"
  | "start_failed" | "unavailable"
  | (string & {});

/** What the daemon said of an error, and what the client has added, such as the key that it made up for a call. */
export interface ErrorDetails extends Partial<ErrorData> {
  [key: string]: unknown;
}

/** The methods that `call` takes. The client itself uses the others, which belong to one connection. */
export type Method = Exclude<keyof Methods, "subscribe" | "unsubscribe" | "authenticate">;
export type Params<M extends Method> = M extends "logs" ? Omit<LogsParams, "follow" | "batch" | "blocks"> : Methods[M]["params"];
export type Result<M extends Method> = M extends "logs"
  ? { lines: LogLineEvent[]; gaps?: GapEvent[]; more: boolean }
  : Methods[M]["result"];
/** Params may be left out if none is required. */
export type Arguments<M extends Method> = Record<never, never> extends Params<M>
  ? [params?: Params<M>, options?: CallOptions]
  : [params: Params<M>, options?: CallOptions];

/** The methods whose results come in pages. */
export type ListMethod = { [M in Method]: "cursor" extends keyof Params<M> ? (string extends keyof Params<M> ? never : M) : never }[Method];
/** The key under which a page has its items. */
export type ItemsKey<M extends ListMethod> = Exclude<keyof Result<M>, "next_cursor" | "seq" | "unreachable" | "failures">;
export type Item<M extends ListMethod> = NonNullable<Result<M>[ItemsKey<M>]> extends (infer T)[] ? T : never;

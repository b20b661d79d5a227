// One session's state machine. The log and the mark store are its whole state, so it can always be built again.
import type { Answer as Given, Argument } from "./calls.js";
import type { Engine } from "./engine.js";
import { type Instance, newSession } from "./instance.js";
import type {
  Answer,
  Call,
  Command,
  Host,
  Input,
  Moment,
  Reply,
  Ticket,
} from "./protocol.js";

/** A command that the shell carries out and replies to. */
export type Errand = Extract<Command, { ticket: unknown }>;
/** A command that ends an exchange, and what to tell the person of it. */
export type Ending = Exclude<Command, Errand> & { notice?: string | null };
type CarryOut = (errand: Errand) => Promise<Reply>;

/** The part of a session that the engine reads. */
export interface Log {
  readonly id: string;
  /** The first row of its file, which tells whose log it is. */
  readonly header: { version: number; cwd?: string };
  /** The length of the log. */
  readonly seq: number;
  eventAt(seq: number): unknown;
}

/** The machine as it lives in one instance. */
interface Opened {
  instance: Instance;
  session: number;
  nextSeq: number;
}

/** Each trap costs a reading of the whole log, so a session that keeps trapping is left to its host. */
const MOST_TRAPS = 3;

export class Machine {
  #engine: Engine;
  #opened: Opened | undefined;
  #host: Host | undefined;
  #marks: string | undefined;
  #traps = 0;

  constructor(
    engine: Engine,
    readonly log: Log,
  ) {
    this.#engine = engine;
  }

  /** Says what the host has and knows, from the next step on. */
  setHost(host: Host): void {
    this.#host = host;
  }

  loadMarks(store: string): void {
    this.#guarded(({ instance, session }) => {
      this.#marks = store;
      instance.call("load_marks", store, session);
    });
  }

  /** Hands over an input, and has each errand carried out, until a command ends the exchange. */
  async exchange(input: Input, carryOut: CarryOut): Promise<Ending> {
    let [command, notice] = this.#ask("step", input);
    while ("ticket" in command) {
      const [ticket, reply] = await this.#replyTo(command, carryOut);
      [command, notice] = this.#ask("step", { reply: { ticket, reply } });
    }
    return { ...command, notice };
  }

  /** The same for a tool or a slash command. */
  async call(call: Call, carryOut: CarryOut): Promise<Answer> {
    let turn = this.#ask("call", [call, null]);
    while ("errand" in turn) {
      const reply = await this.#replyTo(turn.errand as Errand, carryOut);
      turn = this.#ask("call", [call, reply]);
    }
    return turn.answer;
  }

  /** How full the session is, where the host's own gauge cannot be trusted. */
  gauge(): string | undefined {
    return this.#ask("gauge", null) ?? undefined;
  }

  /** The drafts of the entries that make the host's own context agree with the surface. */
  drafts(moment: Moment): unknown[] {
    return this.#ask("drafts", moment);
  }

  /** Frees the machine's memory. A later step reads the log again. */
  close(): void {
    const opened = this.#opened;
    this.#opened = undefined;
    if (opened && !opened.instance.trapped)
      opened.instance.call("close", null, opened.session);
  }

  async #replyTo(errand: Errand, carryOut: CarryOut): Promise<[Ticket, Reply]> {
    const opened = this.#opened;
    if (errand.do === "saveMarks") this.#marks = errand.store;
    const reply = await carryOut(errand);
    if (this.#opened !== opened || opened?.instance.trapped)
      throw new Error(
        "the session was closed, or the engine stopped, during this job",
      );
    return [errand.ticket, reply];
  }

  /** A call that may read the log, once the machine has caught up with it. */
  #ask<Name extends "step" | "call" | "gauge" | "drafts">(
    call: Name,
    argument: Argument<Name>,
  ): Given<Name> {
    return this.#guarded((opened) => {
      const { instance, session } = opened;
      // First, because it also says how to read the events.
      if (this.#host) instance.call("set_host", this.#host, session);
      for (; opened.nextSeq < this.log.seq; opened.nextSeq++)
        instance.call("append", this.log.eventAt(opened.nextSeq), session);

      // An exception must not pass through the module's frames: it would be a trap, which all sessions share.
      const failures: unknown[] = [];
      const answer = instance.call(call, argument, session, (seq) => {
        try {
          return seq < this.log.seq
            ? JSON.stringify(this.log.eventAt(seq))
            : undefined;
        } catch (failure) {
          failures.push(failure);
          return undefined;
        }
      });
      if (failures.length === 0) return answer;
      // The machine went on without some text, and must not keep what it made of that.
      this.close();
      throw failures[0];
    });
  }

  /** After a trap the other sessions read their logs again, once: this one moves to an engine of its own. */
  #guarded<Result>(job: (opened: Opened) => Result): Result {
    if (this.#traps >= MOST_TRAPS)
      throw new Error(`this session stopped the engine ${MOST_TRAPS} times`);
    const { instance } = this.#engine;
    try {
      return job(this.#openIn(instance));
    } finally {
      if (instance.trapped) {
        this.#traps++;
        this.#engine = this.#engine.sibling();
        this.#opened = undefined;
      }
    }
  }

  #openIn(instance: Instance): Opened {
    if (this.#opened?.instance === instance) return this.#opened;
    const { id, header } = this.log;
    const session = newSession();
    instance.call("open", { ...header, type: "session", id }, session);
    this.#opened = { instance, session, nextSeq: 0 };
    try {
      if (this.#marks !== undefined)
        instance.call("load_marks", this.#marks, session);
    } catch (error) {
      // `loadMarks` has reported a store that is refused. The machine must still see it, or it may write over it.
      if (instance.trapped) throw error;
    }
    return this.#opened;
  }
}

/** Narrows the command that ended an exchange to the kind that its input promises. */
export function ending<Do extends Ending["do"]>(
  command: Command,
  expected: Do,
): Extract<Ending, { do: Do }> {
  if (command.do !== expected)
    throw new Error(`the engine ended with ${command.do}, not ${expected}`);
  return command as Extract<Ending, { do: Do }>;
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

// One reading of a session's file. A change is made on this copy first, and then handed to Claude Code as a compaction.
import type { Answer as Given, Argument, Name } from "./binding/calls.js";
import type { Ending, Errand } from "./binding/machine.js";
import type {
  Answer,
  Call,
  Command,
  Host,
  Input,
  Reply,
  Transaction,
} from "./binding/protocol.js";
import type { Engine } from "./engine.js";
import type { Message } from "./host.js";
import { holds } from "./transcript.js";

/** A message to keep, or a new one. */
type Draft = { handle: string } | Omit<Message, "handle">;

/** The field of a row that holds what the user keeps or notes. */
interface Marked {
  ctxfold?: { directive?: string };
}

/** From the messages that Claude Code has to those that it is to have. */
export type Fold = (messages: readonly Message[]) => Message[];
export type CarryOut = (errand: Errand) => Promise<Reply>;

export class Session {
  /** The row of each seq. */
  readonly #rows: string[] = [];
  #isChanged = false;

  private constructor(
    readonly engine: Engine,
    readonly file: string,
    readonly host: Host,
  ) {}

  static async open(
    engine: Engine,
    file: string,
    host: Host,
  ): Promise<Session> {
    const session = new Session(engine, file, host);
    const branch = await engine.call("open_file", null, () => file);
    await engine.call("set_host", host);
    const rows = file.split(/\r?\n/).filter((row) => row !== "");
    for (const place of branch) await session.#append(rows[place] ?? "");
    return session;
  }

  /** Hands over an input, and has each errand carried out, until a command ends the exchange. */
  async exchange(input: Input, carryOut: CarryOut): Promise<Ending> {
    const [command, notice] = await this.#ask("step", input);
    if (!("ticket" in command)) return { ...command, notice };
    const reply = { ticket: command.ticket, reply: await carryOut(command) };
    return this.exchange({ reply }, carryOut);
  }

  /** The same for a tool or a slash command. */
  async call(call: Call, carryOut: CarryOut): Promise<Answer> {
    let turn = await this.#ask("call", [call, null]);
    while ("errand" in turn) {
      const errand = turn.errand as Errand;
      turn = await this.#ask("call", [
        call,
        [errand.ticket, await carryOut(errand)],
      ]);
    }
    return turn.answer;
  }

  /** Gives the records among the events, which are no part of a fold. */
  async write({ events }: Transaction): Promise<object[]> {
    // Claude Code would know none of the rows that a second fold names.
    if (this.#isChanged) throw new Error("a fold is waiting already");
    for (const event of events) await this.#append(JSON.stringify(event));
    const records = (events as Marked[]).flatMap(({ ctxfold }) =>
      ctxfold?.directive === undefined ? [] : ctxfold,
    );
    this.#isChanged = events.length > records.length;
    return records;
  }

  /** The fold that has been written, if any. It keeps the messages that have come since the file was read. */
  async fold(): Promise<Fold | undefined> {
    if (!this.#isChanged) return undefined;
    const drafts = (await this.#ask("drafts", "compaction")) as Draft[];
    return (messages) => {
      const byHandle = new Map(messages.map((it) => [it.handle, it]));
      const planned = drafts.flatMap((draft) =>
        "handle" in draft ? (byHandle.get(draft.handle) ?? []) : draft,
      );
      const lastRead = messages.findLastIndex(({ handle = "" }) =>
        holds(this.file, handle),
      );
      return [...planned, ...messages.slice(lastRead + 1)];
    };
  }

  /** An exchange with no errands. */
  async question(input: Input): Promise<Command> {
    return (await this.#ask("step", input))[0];
  }

  async #append(row: string): Promise<void> {
    const seqs = (await this.engine.call("append", row)) ?? 1;
    this.#rows.push(...Array<string>(seqs).fill(row));
  }

  #ask<Call extends Name>(
    name: Call,
    argument: Argument<Call>,
  ): Promise<Given<Call>> {
    return this.engine.call(name, argument, (seq) => this.#rows[seq]);
  }
}

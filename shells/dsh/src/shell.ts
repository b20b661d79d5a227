// The loop: hands the engine an input, and carries out its commands until one ends the exchange.
import { Accounts } from "./account.js";
import { Engine } from "./binding/engine.js";
import type { LimitFile } from "./binding/limits.js";
import {
  type Ending,
  type Errand,
  type Log,
  Machine,
  messageOf,
} from "./binding/machine.js";
import type { Agent, Caller, Context, Services, Session } from "./host.js";
import type {
  Answer,
  Call,
  Command,
  Config,
  Host,
  Input,
  Reply,
  Transaction,
} from "./binding/protocol.js";
import type { StoreFile } from "./binding/store.js";
import { writeReport } from "./report.js";
import { Routes } from "./routes.js";
import { limitFile, markFile } from "./stores.js";
import { tryRequest } from "./trial.js";

export { ending, messageOf } from "./binding/machine.js";
export type { Ending };

interface Open {
  machine: Machine;
  marks: StoreFile;
}

export class Shell {
  readonly config: Config;
  readonly engine = new Engine();
  readonly routes = new Routes();
  readonly #open = new Map<Log, Open>();
  readonly #closed = new WeakSet<Log>();
  readonly #limits: LimitFile;
  readonly #accounts: Accounts;

  constructor(
    readonly ctx: Context,
    settings: unknown,
  ) {
    const [config, warnings] = this.engine.configure(settings);
    this.config = config;
    this.#limits = limitFile(ctx);
    this.#accounts = new Accounts(ctx);
    for (const warning of warnings) this.log("warn", warning);
  }

  /** The host's logger prints nothing unless a profile adds an exporter, so each line also goes to standard error. */
  log(level: "info" | "warn", text: string): void {
    const line = `[ctxfold] ${text.replace(/\p{Cc}/gu, " ")}`;
    this.ctx.logger[level]("%s", line);
    process.stderr.write(`${line}\n`);
  }

  /** An exchange about an agent's next request. */
  async run(caller: Caller, input: Input): Promise<Ending> {
    const open = await this.#prepared(caller);
    if (input === "rewind") await this.#loadMarks(open);
    const end = await this.#exchange(open, input, caller);
    if (typeof input === "object" && "failed" in input)
      await this.shareLimits(caller.agent.session);
    return end;
  }

  /** A use of a tool or a slash command. */
  async call(caller: Caller, call: Call): Promise<Answer> {
    const open = await this.#prepared(caller);
    await this.#loadMarks(open);
    const answer = await open.machine.call(call, (errand) =>
      this.#attempt(errand, open, caller),
    );
    if (answer.ending) this.#report(open, answer.ending, answer.text);
    await this.shareLimits(caller.agent.session);
    return answer;
  }

  /** A question that the engine answers from the log alone. */
  async ask(session: Session, input: Input): Promise<Ending> {
    return this.#exchange(this.#opened(session), input);
  }

  /** Trades limits with the home's other sessions. */
  async shareLimits(session: Session): Promise<void> {
    await this.#limits.share(this.#opened(session).machine, (warning) => {
      this.log("warn", warning);
    });
  }

  /** An exchange about marks, which needs no agent, nor even a loaded session. */
  async runOnMarks(session: Session | string, input: Input): Promise<Ending> {
    const loaded =
      typeof session === "string"
        ? this.ctx.get("sessions")?.get(session)
        : session;
    const id = typeof session === "string" ? session : session.id;
    const log = loaded ?? {
      id,
      header: { version: 0 },
      seq: 0,
      eventAt: () => undefined,
    };
    try {
      const open = this.#opened(log);
      await this.#loadMarks(open);
      return await this.#exchange(open, input);
    } finally {
      if (!loaded) this.close(log);
    }
  }

  close(log: Log): void {
    this.#open.get(log)?.machine.close();
    this.#open.delete(log);
    this.#closed.add(log);
  }

  async #prepared(caller: Caller): Promise<Open> {
    const host = await this.#describe(caller);
    const open = this.#opened(caller.agent.session);
    open.machine.setHost(host);
    await this.shareLimits(caller.agent.session);
    return open;
  }

  #opened(log: Log): Open {
    if (this.#closed.has(log)) throw new Error("the session is closed");
    const open = this.#open.get(log) ?? {
      machine: new Machine(this.engine, log),
      marks: markFile(this.ctx, log.id),
    };
    this.#open.set(log, open);
    return open;
  }

  async #loadMarks({ machine, marks }: Open): Promise<void> {
    try {
      const store = await marks.readIfChanged();
      if (store !== undefined) machine.loadMarks(store);
    } catch (error) {
      this.log("warn", `${marks.path}: ${messageOf(error)}`);
    }
  }

  async #exchange(open: Open, input: Input, caller?: Caller): Promise<Ending> {
    const command = await open.machine.exchange(input, (errand) =>
      this.#attempt(errand, open, caller),
    );
    this.#report(open, command, command.notice ?? "");
    return command;
  }

  #report(open: Open, command: Command, told: string): void {
    const outcome = "outcome" in command ? command.outcome : null;
    const session = open.machine.log.id;
    if (outcome && this.config.debug)
      this.log("info", JSON.stringify({ session, ...outcome }));
    if (outcome && this.config.verbose && outcome.reason !== "not-overflow")
      this.log("info", `${session}: ${outcome.message}`);
    if (command.do === "rewound" && this.config.verbose)
      this.log("info", `${session}: ${told}`);
  }

  async #attempt(errand: Errand, open: Open, caller?: Caller): Promise<Reply> {
    // A mark that is used must be saved as used, whether or not anybody still waits.
    const signal = errand.do === "saveMarks" ? undefined : caller?.signal;
    try {
      signal?.throwIfAborted();
      const reply = await this.#carryOut(errand, open, caller);
      signal?.throwIfAborted();
      return reply;
    } catch (error) {
      if (signal?.aborted) return "cancelled";
      this.log("warn", `${errand.do} failed: ${messageOf(error)}`);
      return { failed: messageOf(error) };
    }
  }

  async #carryOut(
    errand: Errand,
    { marks }: Open,
    caller?: Caller,
  ): Promise<Reply> {
    if (errand.do === "saveMarks")
      return marks.write(errand.store).then(() => "done");
    if (!caller) throw new Error("there is no agent");
    const { agent, signal } = caller;
    switch (errand.do) {
      case "prune":
        await this.service(agent, "toolResultPruner")?.pruneSession(
          agent.session,
        );
        return "done";
      case "compact":
        await this.service(agent, "compaction")?.compactIfNeeded(
          agent,
          "context-overflow",
          signal,
        );
        return "done";
      case "commit":
        commit(agent.session, errand.transaction);
        return "done";
      case "lowerReserve":
        // The engine remembers it, and is asked at each request.
        return "done";
      case "try":
        return tryRequest(this.#llm(), caller, errand);
      case "writeReport":
        return writeReport(this.#llm(), caller, errand);
    }
  }

  #llm(): Services["llm"] {
    const llm = this.ctx.get("llm");
    if (!llm) throw new Error("the host has no model service");
    return llm;
  }

  async #describe({ agent, signal }: Caller): Promise<Host> {
    const route = this.routes.next(agent);
    const llm = this.ctx.get("llm");
    const info =
      route &&
      (await llm
        ?.resolveModelInfo(route.provider, route.model, signal)
        .catch(() => undefined));
    const provider = llm
      ?.listConfigurableProviders?.()
      .find((it) => it.provider === route?.provider);
    return {
      live: true,
      pruner: this.service(agent, "toolResultPruner") !== undefined,
      compactor: this.service(agent, "compaction") !== undefined,
      model: llm !== undefined,
      route: route ?? null,
      declaredWindow: info?.context?.contextWindow ?? null,
      givenWindow: null,
      trials: llm !== undefined,
      reserve: agent.options.maxTokens ?? info?.defaultMaxTokens,
      // Only pi-ai keeps its providers in a table of that name.
      adapter: provider?.settingsPath[0] === "providers" ? "pi-ai" : null,
      account: provider && (await this.#accounts.of(provider)),
    };
  }

  /** In the web profile, each agent preset hides its own pruner and compactor from the root. */
  service<Name extends keyof Services>(
    agent: Agent,
    name: Name,
  ): Services[Name] | undefined {
    return (
      this.ctx.get("agentPresets")?.serviceFor(agent, name) ??
      this.ctx.get(name)
    );
  }
}

/** Synchronous, so that no other event can come between these. */
function commit(session: Session, { firstSeq, events }: Transaction): void {
  if (session.seq !== firstSeq) throw new Error("the log has moved on");
  for (const { type, data, surfaceOp, sourceEventSeqs } of events) {
    if (surfaceOp) session.append(type, data, { surfaceOp, sourceEventSeqs });
    else session.append(type, data);
  }
}

// The loop: hands the engine an input, and carries out its commands until one ends the exchange.
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";

import { Engine } from "./binding/engine.js";
import { LimitFile } from "./binding/limits.js";
import {
  type Ending,
  ending,
  type Errand,
  Machine,
  messageOf,
} from "./binding/machine.js";
import type {
  Answer,
  Call,
  Config,
  Host,
  Input,
  Moment,
  Reply,
  Transaction,
} from "./binding/protocol.js";
import { StoreFile } from "./binding/store.js";
import { Branch, contextWith, MARKS } from "./branch.js";
import type { Context, Draft, Entry, Pi } from "./host.js";
import { tryRequest, writeReport } from "./model.js";
import { Presence } from "./presence.js";
import { answeringModel } from "./route.js";

interface Open {
  branch: Branch;
  machine: Machine;
}

type CarryOut = (errand: Errand) => Promise<Reply>;

/** The key of our lines in the footer and above the editor. */
const STATUS = "ctxfold";
/** A trial waits for a whole reply, and pi shows nothing of it. */
const TRYING =
  "ctxfold: the server gave no reason, so a smaller request is being tried…";

type Custom = Extract<Draft, { type: "custom" }>;

/** In pi, a transaction holds the drafts of custom entries. */
const recordsOf = ({ events }: Transaction): Custom[] =>
  events as unknown as Custom[];

const safe = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, " ");

function agentFolder(): string {
  const named = process.env.PI_CODING_AGENT_DIR?.replace(
    /^~(?=$|[/\\])/,
    homedir(),
  );
  return named?.length ? named : join(homedir(), ".pi", "agent");
}

export class Shell {
  readonly config: Config;
  readonly warnings: string[];
  readonly engine = new Engine();
  readonly #limits = new LimitFile(
    new StoreFile(join(agentFolder(), "ctxfold-limits.json")),
  );
  readonly #presence = new Presence(agentFolder());
  #open: Open | undefined;

  constructor(readonly pi: Pi) {
    [this.config, this.warnings] = this.engine.configure(
      pi.getSettings().ctxfold,
    );
  }

  /** Without a terminal of its own, pi shows no notice, and standard output is the answer's. */
  tell(
    ctx: Context,
    text: string,
    level: "info" | "warning" | "error" = "info",
  ): void {
    if (ctx.hasUI) ctx.ui.notify(safe(text), level);
    else
      process.stderr.write(
        `[ctxfold] ${safe(text).replace(/^ctxfold /, "")}\n`,
      );
  }

  /**
   * Tells of a change to the session. pi then draws its chat anew, without any notice, so in a terminal this stands
   * above the editor until the next prompt.
   */
  announce(ctx: Context, text: string): void {
    if (ctx.mode === "tui") ctx.ui.setWidget(STATUS, safe(text).split("\n"));
    else this.tell(ctx, text);
  }

  endAnnouncement(ctx: Context): void {
    if (ctx.mode === "tui") ctx.ui.setWidget(STATUS, undefined);
  }

  async run(ctx: Context, input: Input): Promise<Ending> {
    return this.#exchange(ctx, (it, carryOut) => it.exchange(input, carryOut));
  }

  /** A use of a tool or a slash command. */
  async call(ctx: Context, call: Call): Promise<Answer> {
    return this.#exchange(ctx, (it, carryOut) => it.call(call, carryOut));
  }

  /** pi has opened a session. */
  async enter(ctx: Context): Promise<void> {
    try {
      await this.#presence.enter(this.branch(ctx).id);
      if (ctx.hasUI) await this.#prepared(ctx);
      this.showGauge(ctx);
    } catch (error) {
      this.tell(ctx, `ctxfold: ${messageOf(error)}`, "warning");
    }
  }

  async leave(): Promise<void> {
    this.close();
    await this.#presence.leave();
  }

  showGauge(ctx: Context): void {
    if (!ctx.hasUI) return;
    const { machine } = this.#opened(ctx);
    machine.setHost(hostOf(ctx));
    ctx.ui.setStatus(STATUS, machine.gauge());
  }

  /** The entries that pi's own context still lacks. */
  drafts(ctx: Context, moment: Moment): Draft[] {
    return this.#opened(ctx).machine.drafts(moment) as Draft[];
  }

  branch(ctx: Context): Branch {
    return this.#opened(ctx).branch;
  }

  close(): void {
    this.#open?.machine.close();
    this.#open = undefined;
  }

  /** Runs a job between two trades of limits. */
  async #exchange<End>(
    ctx: Context,
    job: (machine: Machine, carryOut: CarryOut) => Promise<End>,
  ): Promise<End> {
    const { branch, machine } = await this.#prepared(ctx);
    const end = await job(machine, async (errand) => {
      const reply = await this.#carryOut(ctx, errand).catch(
        (error: unknown) => ({ failed: messageOf(error) }),
      );
      branch.follow(ctx);
      return ctx.signal?.aborted && errand.do !== "commit"
        ? "cancelled"
        : reply;
    });
    await this.#shareLimits(ctx, machine);
    return end;
  }

  async #prepared(ctx: Context): Promise<Open> {
    const open = this.#opened(ctx);
    open.machine.setHost(hostOf(ctx));
    await this.#shareLimits(ctx, open.machine);
    return open;
  }

  async #shareLimits(ctx: Context, machine: Machine): Promise<void> {
    await this.#limits.share(machine, (text) => {
      this.tell(ctx, text, "warning");
    });
  }

  #opened(ctx: Context): Open {
    if (this.#open?.branch.follow(ctx)) return this.#open;
    this.close();
    const branch = new Branch(ctx);
    this.#open = { branch, machine: new Machine(this.engine, branch) };
    if (branch.marks !== undefined) this.#open.machine.loadMarks(branch.marks);
    return this.#open;
  }

  async #carryOut(ctx: Context, errand: Errand): Promise<Reply> {
    switch (errand.do) {
      case "commit":
        if (this.branch(ctx).seq !== errand.transaction.firstSeq)
          throw new Error("the session has moved on");
        for (const { customType, data } of recordsOf(errand.transaction))
          this.pi.appendEntry(customType, data);
        return "done";
      case "saveMarks":
        this.pi.appendEntry(MARKS, errand.store);
        return "done";
      case "try":
        ctx.ui.setStatus(STATUS, TRYING);
        return tryRequest(
          ctx,
          errand,
          contextWith(ctx, this.#draftsAfter(ctx, errand.transaction)),
        ).finally(() => {
          ctx.ui.setStatus(STATUS, undefined);
        });
      case "writeReport":
        return writeReport(
          ctx,
          errand,
          ending(await this.run(ctx, { show: "surface" }), "shown").shown,
        );
      case "lowerReserve":
        // The engine remembers it, and is asked before each request.
        return "done";
      case "prune":
      case "compact":
        return { failed: "pi has no such service" };
    }
  }

  /** What pi's context would lack if a transaction were written. A trial is rare, so it reads the branch anew. */
  #draftsAfter(ctx: Context, transaction: Transaction): Draft[] {
    const records = recordsOf(transaction).map((record, nth): Entry => ({
      ...record,
      id: `trial-${nth}`,
    }));
    const machine = new Machine(this.engine, new Branch(ctx, records));
    try {
      return machine.drafts("retry") as Draft[];
    } finally {
      machine.close();
    }
  }
}

function hostOf(ctx: Context): Host {
  const model = answeringModel(ctx);
  return {
    live: true,
    trials: true,
    model: true,
    pruner: false,
    compactor: false,
    route: model ? { provider: model.provider, model: model.id } : null,
    declaredWindow: model?.contextWindow ?? null,
    givenWindow: null,
    reserve: model?.maxTokens,
    adapter: "pi",
    // Without the key: asking pi for it may run a command, and a login's token changes by the hour.
    account: model && createHash("sha256").update(model.baseUrl).digest("hex"),
  };
}

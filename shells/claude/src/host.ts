// The part of Claude Code's plugin API that this plugin uses.
//
// Claude Code reads a plugin's source to learn what it calls. So `$` goes only to plain functions, each call is spelled
// out as `$.noun.method(…)`, and the names of events, variables and files are literals.

/** A message with a `handle` is kept as Claude Code has it. One without is built from its fields. */
export interface Message {
  role: "user" | "assistant";
  text: string;
  toolUses: object[];
  toolResults?: object[];
  /** The `uuid` of its row. */
  handle?: string;
}

export type Completion =
  | { isAnswered: true }
  | { isAnswered: false; reason: "empty-reply" | "aborted" }
  | {
      isAnswered: false;
      reason: "api-error";
      status: number | null;
      error: string;
    };

export interface Claude {
  clock: { now(): Promise<number>; sleep(ms: number): Promise<void> };
  command: {
    register(command: {
      name: string;
      description: string;
      argumentHint?: string;
    }): Promise<unknown>;
    run(command: { command: string }): Promise<unknown>;
  };
  env: {
    get(name: string): Promise<string | undefined>;
    set(name: string, value: string): Promise<{ deny?: string }>;
  };
  fs: {
    exists(path: string): Promise<boolean>;
    read(
      path: string,
      range: { as: "bytes"; offset: number; length: number },
    ): Promise<{ base64: string }>;
    stat(path: string): Promise<{ size: number }>;
    write(path: string, text: string): Promise<unknown>;
  };
  model: {
    stream(request: {
      model: string;
      prompt: string;
      maxTokens: number;
    }): AsyncIterator<unknown, Completion>;
  };
  prompt: { submit(prompt: { text: string }): Promise<unknown> };
  session: {
    /** A named row with no content is stored, and neither shown nor sent. */
    append(row: {
      message: { type: "system"; name: string; content: []; data: object };
    }): Promise<unknown>;
    id(): Promise<string>;
    info(): Promise<{ transcriptPath: string }>;
    load(session: { id: string }): Promise<unknown>;
    messages(which: {
      last: number;
      agentId?: string;
    }): Promise<{ uuid: string }[] | { deny: string }>;
    model(): Promise<string>;
    usage(): Promise<{ context: { window: number } }>;
  };
  store: {
    get(key: string): Promise<unknown>;
    set(key: string, value: string): Promise<unknown>;
  };
  tool: {
    register(tool: {
      name: string;
      description: string;
      inputSchema: object;
      isDeferred: boolean;
    }): Promise<unknown>;
  };
  ui: { log(text: string): void };
  wasm: { compile(path: string): Promise<WebAssembly.Module> };
}

/** An event of a subagent's loop names it. */
interface InLoop {
  agentId?: string;
}

export interface Compaction extends InLoop {
  /** `auto` is both the threshold and a refusal. `precompute` prepares a summary for later. */
  trigger: "manual" | "auto" | "plugin" | "precompute";
  messages: readonly Message[];
}

export type Compacted = { messages: readonly Message[] } | { skip: string };

export interface CommandOutput {
  text: string;
  isTextDisplayOnly: boolean;
  exitCode: number;
}

/** Each event's input and result. */
interface Events {
  "session.start": [{ isInteractive: boolean }, unknown];
  "session.append": [object, unknown];
  "session.state": [{ status: string }, unknown];
  "session.compact": [Compaction, Compacted];
  "classic.StopFailure": [
    {
      agent_id?: string;
      error: string;
      error_details?: string;
      last_assistant_message?: string;
    },
    unknown,
  ];
  "turn.complete": [InLoop & { reason: string }, unknown];
  /** The tool's arguments stand beside these. */
  "tool.call": [
    InLoop & { tool: string },
    { result: string } | { deny: string },
  ];
  "ui.render": [{ props: { text: string; isExpanded: boolean } }, unknown];
  "command.run": [{ command: string; args: string }, CommandOutput];
}

type Hook<Input, Result> = (
  $: Claude,
  event: Input,
  next: (event: Input) => Result,
) => Result;

type HookOf<Name extends keyof Events> = Hook<
  Events[Name][0],
  Promise<Events[Name][1]>
>;

export interface On {
  <Name extends keyof Events>(name: Name, hook: HookOf<Name>): void;
  <Name extends keyof Events>(
    name: Name,
    matcher: Record<string, string | RegExp>,
    hook: HookOf<Name>,
  ): void;
  /** One request. Its `stopReason` is null if no reply came. */
  (
    name: "turn.step",
    hook: Hook<InLoop, AsyncGenerator<unknown, { stopReason: string | null }>>,
  ): void;
}

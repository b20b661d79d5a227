// The part of the host's API that the plugin uses, as hosts 0.1.2 to 0.2.1 have it. Nothing is imported from them.
import type { Message, SessionEvent } from "./binding/events.js";

export type { Message, SessionEvent };

export interface CallConfig {
  provider: string;
  model: string;
  maxTokens?: number;
}

export interface Session {
  readonly id: string;
  readonly header: { version: number };
  /** The length of the log. */
  readonly seq: number;
  readonly surface: { nodes: readonly number[] };
  eventAt(seq: number): SessionEvent | undefined;
  append(
    type: string,
    data: unknown,
    intent?: Pick<SessionEvent, "surfaceOp" | "sourceEventSeqs">,
  ): SessionEvent;
  deriveEventMessage(event: SessionEvent): Message | null;
  requestHeader():
    { config: CallConfig; system?: string; tools?: object[] } | undefined;
  /** From 0.2 on. */
  toolHistory?(): unknown;
}

export interface Agent {
  readonly session: Session;
  readonly options: Partial<CallConfig>;
  inject(message: Message): void;
  /** Throws unless the agent is idle. */
  runMaintenance<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

/** Who asks, and whether they still wait. */
export interface Caller {
  agent: Agent;
  signal?: AbortSignal;
}

export interface HostFailure {
  message?: string;
  code?: string;
  status?: number;
  [more: string]: unknown;
}

type StepDecision =
  { kind: "enter"; messages: readonly Message[] } | { kind: "reject" };
type Waterfall<Payload, Result> = (
  payload: Caller & Payload,
  next: () => Promise<Result>,
) => Promise<Result>;

interface Assembly {
  variables: Partial<CallConfig>;
}

export interface Hooks {
  "agent/pre-step": Waterfall<{ messages: readonly Message[] }, StepDecision>;
  "agent/request": Waterfall<object, CallConfig>;
  "agent/request-error": Waterfall<
    { failure: HostFailure },
    { kind: "retry" } | undefined
  >;
  "llm/stream": (
    request: { sessionId?: string; signal?: AbortSignal; purpose?: string },
    next: () => AsyncIterable<Chunk>,
  ) => AsyncIterable<Chunk>;
  "agent/turn-stopping": (payload: Caller) => Promise<void>;
  "system-prompt/assemble": (
    _: unknown,
    context: Partial<Caller>,
    next: () => Promise<Assembly>,
  ) => Promise<Assembly>;
  "session/event": (session: Session, event: SessionEvent) => void;
  "session/disposed": (session: Session) => void;
}

export interface Tool<Arguments, Result> {
  name: string;
  description: string;
  parameters: object;
  output: {
    schema: object;
    render(input: Arguments, result: Result): object[];
  };
  execute(input: Arguments, caller: Partial<Caller>): Promise<Result>;
}

export interface CommandResult {
  kind: "success" | "error";
  text: string;
  sourceEventSeq?: number;
}

export interface SlashCommand {
  name: string;
  description: string;
  /** Without it, the web client offers no place for arguments. */
  input?: { hint: string };
  handler(invocation: Caller & { rawInput: string }): Promise<CommandResult>;
}

export interface Finish {
  kind: string;
  failure?: HostFailure;
}

export type Chunk =
  | { type: "text-delta"; index: number; text: string }
  | { type: "block-end"; index: number; block: { type: string; text?: string } }
  | { type: "finish"; reason: Finish }
  | { type: "block-start" | "reasoning-delta" | "tool-call-delta" | "usage" };

export interface ModelInfo {
  context?: { contextWindow: number };
  defaultMaxTokens?: number;
  reasoning?: { efforts: { id: string }[] };
}

/** What a compaction has written. */
export interface Compacted {
  shadowedSeqs: number[];
  shadowedTokenCount: number;
  summarySeq: number;
}

/** Where in the host's settings a provider is set up. */
export interface Provider {
  provider: string;
  settingsNs: string;
  settingsPath: string[];
}

export interface Services {
  agents: { get(id: string): Agent | undefined };
  agentPresets: {
    serviceFor<Name extends keyof Services>(
      agent: Agent,
      name: Name,
    ): Services[Name] | undefined;
  };
  commands: { register(command: SlashCommand): unknown };
  compaction: {
    compactIfNeeded(
      agent: Agent,
      trigger: "context-overflow",
      signal?: AbortSignal,
    ): Promise<unknown>;
    /** What its threshold calls. */
    compactRegion(
      start: number,
      end: number,
      agent: Agent,
      signal?: AbortSignal,
    ): Promise<Compacted | null>;
    /** What `/compact` calls. */
    compactNow(agent: Agent, signal?: AbortSignal): Promise<Compacted | null>;
  };
  credentials: {
    resolve(name: string): Promise<{ value: string } | undefined>;
  };
  dshHomePath: (...segments: string[]) => string;
  llm: {
    resolveModelInfo(
      provider: string,
      model: string,
      signal?: AbortSignal,
    ): Promise<ModelInfo>;
    listConfigurableProviders?(): Provider[];
    stream(request: object): AsyncIterable<Chunk>;
  };
  loader: {
    /** Resolves once every plugin of the profile has loaded. */
    await(): Promise<unknown>;
    entries(): Iterable<{ disabled: boolean; options: { name: string } }>;
  };
  sessions: {
    get(id: string): Session | undefined;
    flush(session: Session): Promise<unknown>;
  };
  settings: {
    describe(options: {
      redactSecrets: true;
    }): { ns: string; value?: unknown }[];
  };
  systemPrompt: {
    section(section: { name: string; order: number; text: string }): unknown;
  };
  toolResultPruner: { pruneSession(session: Session): unknown };
  tools: {
    register<Arguments, Result>(tool: Tool<Arguments, Result>): unknown;
  };
}

export interface Context {
  logger: Record<"info" | "warn", (format: string, text: string) => void>;
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined;
  /** What `start` returns runs when the plugin is unloaded. */
  effect(start: () => () => void): unknown;
  provide(name: string, service: object): unknown;
  /** Runs `then` whenever the services are there, which may be never. */
  inject<Name extends keyof Services>(
    names: Name[],
    then: (ctx: Pick<Services, Name>) => void,
  ): unknown;
  on<Name extends keyof Hooks>(
    name: Name,
    listener: Hooks[Name],
    options?: { prepend: boolean },
  ): unknown;
}

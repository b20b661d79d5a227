// The part of pi's extension API that ctxfold uses, as pi 1.10 has it. Nothing is imported from pi.

export interface Message {
  role: string;
  content?: string | readonly Block[];
  stopReason?: string;
  errorMessage?: string;
  [more: string]: unknown;
}

export interface Block {
  type: string;
  text?: string;
}

export interface Header {
  id: string;
  version: number;
}

export interface Entry {
  type: string;
  id: string;
  message?: Message;
  content?: Message["content"];
  customType?: string;
  data?: unknown;
}

/** An entry that pi has not given an id yet. */
export type Draft =
  | { type: "custom"; customType: string; data: unknown }
  | {
      type: "custom_message";
      customType: string;
      content: string;
      display: boolean;
    }
  | {
      type: "context_edit";
      targetId: string;
      replacement: { content: Block[] } | null;
    }
  | Compaction;

export interface Compaction {
  type: "compaction";
  summary: string;
  firstKeptEntryId: string | null;
  details: unknown;
}

export interface Projected {
  sourceEntry: Entry;
  messages: Message[];
}

export interface Model {
  api: string;
  provider: string;
  id: string;
  baseUrl: string;
  contextWindow: number;
  maxTokens: number;
}

export interface Context {
  mode: string;
  hasUI: boolean;
  model: Model | undefined;
  signal: AbortSignal | undefined;
  isIdle(): boolean;
  ui: {
    notify(text: string, level: "info" | "warning" | "error"): void;
    /** Lines above the editor. */
    setWidget(key: string, lines: string[] | undefined): void;
    /** A line of the footer. */
    setStatus(key: string, text: string | undefined): void;
  };
  sessionManager: {
    getHeader(): Header | null;
    getBranch(): Entry[];
    getSessionFile(): string | undefined;
    buildSessionProjection(): { entries: Projected[] };
  };
  modelRegistry: {
    find(provider: string, id: string): Model | undefined;
    streamSimple(
      model: Model,
      context: { messages: Message[] },
      options: { maxTokens: number; signal?: AbortSignal },
    ): { result(): Promise<Message> };
  };
}

export interface CommandContext extends Context {
  /** This context is stale afterwards. */
  switchSession(
    path: string,
    options: { withSession(ctx: Context): Promise<void> },
  ): Promise<{ cancelled: boolean }>;
}

export interface Boundary {
  entries: Draft[];
  continue: boolean;
  outcome: "completed" | "aborted" | "error";
}

type Handler<Event, Result> = (
  event: Event,
  ctx: Context,
) => Promise<Result | undefined> | Result | undefined;

export interface Hooks {
  session_start: Handler<unknown, never>;
  session_shutdown: Handler<unknown, never>;
  context: Handler<{ messages: Message[] }, { messages: Message[] }>;
  before_provider_request: Handler<{ payload: unknown }, unknown>;
  before_agent_start: Handler<unknown, never>;
  session_tree: Handler<unknown, never>;
  session_compact: Handler<unknown, never>;
  model_select: Handler<unknown, never>;
  turn_end: Handler<Boundary & { toolResults: unknown[] }, Partial<Boundary>>;
  agent_before_settle: Handler<Boundary, Partial<Boundary>>;
  session_before_compact: Handler<
    {
      reason: "manual" | "threshold" | "overflow";
      preparation: { tokensBefore: number };
    },
    | { cancel: true }
    | { compaction: Omit<Compaction, "type"> & { tokensBefore: number } }
  >;
}

export interface Tool<Arguments> {
  name: string;
  label: string;
  description: string;
  parameters: object;
  promptGuidelines?: string[];
  execute(
    id: string,
    input: Arguments,
    signal: AbortSignal | undefined,
    onUpdate: unknown,
    ctx: Context,
  ): Promise<{ content: Block[]; details: undefined }>;
}

export interface Pi {
  on<Name extends keyof Hooks>(name: Name, handler: Hooks[Name]): unknown;
  registerTool<Arguments>(tool: Tool<Arguments>): void;
  registerCommand(
    name: string,
    command: {
      description: string;
      handler(input: string, ctx: CommandContext): Promise<void>;
    },
  ): void;
  appendEntry(customType: string, data: unknown): void;
  getSettings(): { ctxfold?: unknown };
}

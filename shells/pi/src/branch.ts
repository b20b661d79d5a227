// The current branch of pi's tree as the engine's log, and pi's context with drafts applied.
import type { Log } from "./binding/machine.js";
import type {
  Context,
  Draft,
  Entry,
  Header,
  Message,
  Projected,
} from "./host.js";

/** The `customType` of the mark store. Kept on the branch, it follows forks and `/tree`. */
export const MARKS = "ctxfold-marks";

export class Branch implements Log {
  readonly id: string;
  readonly header: Header;
  #entries: Entry[];

  constructor(ctx: Context, more: Entry[] = []) {
    const header = ctx.sessionManager.getHeader();
    if (!header) throw new Error("pi has no session");
    this.id = header.id;
    this.header = header;
    this.#entries = [...ctx.sessionManager.getBranch(), ...more];
  }

  get seq(): number {
    return this.#entries.length;
  }

  eventAt(seq: number): Entry | undefined {
    return this.#entries[seq];
  }

  /** Takes up the new entries. False if pi has moved to another session or another branch. */
  follow({ sessionManager }: Context): boolean {
    const entries = sessionManager.getBranch();
    const isSame =
      sessionManager.getHeader()?.id === this.id &&
      entries[this.seq - 1]?.id === this.#entries.at(-1)?.id;
    if (isSame) this.#entries = entries;
    return isSame;
  }

  get marks(): string | undefined {
    const store = this.#entries.findLast((entry) => entry.customType === MARKS);
    return typeof store?.data === "string" ? store.data : undefined;
  }

  /** The newest message, if it is a reply that ended in an error. */
  get failedReply(): Message | undefined {
    const message = this.#entries.findLast((entry) => entry.message)?.message;
    return message?.stopReason === "error" ? message : undefined;
  }
}

/** The messages that pi would send if it had taken these drafts. The system's come first. */
export function contextWith(
  { sessionManager }: Context,
  drafts: Draft[],
): Message[] {
  let { entries } = sessionManager.buildSessionProjection();
  const system = entries.flatMap(({ messages }) => messages.filter(isSystem));
  const summary: Message[] = [];
  const edits = new Map<string, { content: Message["content"] } | null>();
  for (const draft of drafts) {
    if (draft.type === "context_edit")
      edits.set(draft.targetId, draft.replacement);
    if (draft.type !== "compaction") continue;
    const kept = entries.findIndex(
      ({ sourceEntry }) => sourceEntry.id === draft.firstKeptEntryId,
    );
    entries = kept < 0 ? [] : entries.slice(kept);
    summary.push({
      role: "compactionSummary",
      summary: draft.summary,
      tokensBefore: 0,
      timestamp: Date.now(),
    });
  }
  const edited = ({ sourceEntry, messages }: Projected): Message[] => {
    const edit = edits.get(sourceEntry.id);
    if (edit === undefined) return messages;
    // pi no longer projects an entry that was hidden before.
    const message = messages[0] ?? sourceEntry.message;
    return edit && message ? [{ ...message, ...edit }] : [];
  };
  return [
    ...system,
    ...summary,
    ...entries.flatMap(edited).filter((message) => !isSystem(message)),
  ];
}

export const isSystem = (message: Message): boolean =>
  message.role === "system";

// The shapes of DSH that the protocol names.

export interface Message {
  id: string;
  role: string;
  content: readonly object[];
  source: object;
}

export interface SessionEvent {
  type: string;
  seq: number;
  data: unknown;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
}

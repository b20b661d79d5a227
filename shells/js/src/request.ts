// The arguments of `fetch`, in any of their forms: as the engine wants them, and sent again with another body.
import type { Head, HttpRules } from "./binding/calls.js";

export type Fetch = typeof globalThis.fetch;
type Resource = Parameters<Fetch>[0];

export interface Changed {
  body: string;
  /** Empty where the caller gave none. */
  idempotencyKey: string;
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export class CallersRequest {
  readonly #request: Request | undefined;
  readonly #url: URL | undefined;
  readonly #headers: Headers;
  /** The body of a `Request` can be sent only once, so `text` keeps a copy. */
  #copy: Blob | undefined;

  constructor(
    readonly resource: Resource,
    readonly init: RequestInit | undefined,
  ) {
    this.#request = resource instanceof Request ? resource : undefined;
    const address = resource instanceof Request ? resource.url : resource;
    // In a page, an address may be relative to its own.
    const base = (globalThis.location as Location | undefined)?.href;
    this.#url = URL.canParse(address, base)
      ? new URL(address, base)
      : undefined;
    this.#headers = new Headers(init?.headers ?? this.#request?.headers);
  }

  get signal(): AbortSignal | undefined {
    return this.init?.signal ?? this.#request?.signal;
  }

  /** It holds no secret. There is none for an address that is not whole. */
  get head(): Head | undefined {
    const authorization = this.#headers.get("authorization") ?? "";
    return (
      this.#url && {
        method: this.init?.method ?? this.#request?.method ?? "GET",
        address: this.#url.origin + this.#url.pathname,
        headerNames: [...this.#headers.keys()],
        authScheme: /^(\S+) /.exec(authorization)?.[1],
        idempotencyKey: this.#headers.get("idempotency-key"),
      }
    );
  }

  async credentialHash(rules: HttpRules): Promise<string> {
    const secrets = JSON.stringify([
      rules.credentialHeaders.map((name) => this.#headers.get(name)),
      rules.credentialParameters.map((it) => this.#url?.searchParams.get(it)),
      [this.#url?.username, this.#url?.password],
    ]);
    const bytes = new TextEncoder().encode(secrets);
    const hash = await crypto.subtle.digest("SHA-256", bytes);
    return btoa(String.fromCharCode(...new Uint8Array(hash)));
  }

  /** Gives nothing for a body that is no text. A stream is left alone: reading it would use it up. */
  async text(): Promise<string | undefined> {
    try {
      const body =
        this.init?.body ?? (this.#copy = await this.#request?.clone().blob());
      if (typeof body === "string") return body;
      if (body instanceof Blob) return utf8.decode(await body.arrayBuffer());
      const isBytes = body instanceof ArrayBuffer || ArrayBuffer.isView(body);
      return isBytes ? utf8.decode(body) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Sends it to the caller's address: as it came, or changed. */
  send(fetch: Fetch, changed: Changed | undefined): Promise<Response> {
    const { resource, init } = this;
    if (!changed)
      return fetch(resource, this.#copy ? { ...init, body: this.#copy } : init);
    const headers = new Headers(this.#headers);
    headers.delete("content-length");
    if (changed.idempotencyKey)
      headers.set("idempotency-key", changed.idempotencyKey);
    return fetch(resource, { ...init, headers, body: changed.body });
  }
}

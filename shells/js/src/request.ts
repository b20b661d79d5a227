// Tells a model request from anything else that goes through `fetch`, and sends it again with another body.
import { createHash } from "node:crypto";

import type { Api } from "./binding/protocol.js";

export type Fetch = typeof globalThis.fetch;
type Resource = Parameters<Fetch>[0];

export interface ModelRequest {
  api: Api;
  /** The address without its query or user name, either of which may hold a key. */
  endpoint: string;
  body: string;
  signal: AbortSignal | undefined;
  /** Sends the request to the caller's address: as it came, or with this body. */
  send(body: string | null): Promise<Response>;
}

const APIS: [pathEnding: string, api: Api][] = [
  ["/chat/completions", "chat"],
  ["/messages", "messages"],
  ["/responses", "responses"],
];

/** With any of these, the body is packed or signed, and a changed one would be refused. */
const SEALS = [
  "content-encoding",
  "content-digest",
  "content-md5",
  "x-amz-content-sha256",
];

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Gives nothing for a request that must pass through, and leaves that one as it was. */
export async function modelRequest(
  fetch: Fetch,
  resource: Resource,
  init: RequestInit | undefined,
): Promise<ModelRequest | undefined> {
  const request = resource instanceof Request ? resource : undefined;
  const method = init?.method ?? request?.method;
  const address = resource instanceof Request ? resource.url : resource;
  if (method?.toUpperCase() !== "POST" || !URL.canParse(address))
    return undefined;

  const { origin, pathname } = new URL(address);
  const path = pathname.replace(/\/$/, "");
  const api = APIS.find(([ending]) => path.endsWith(ending))?.[1];
  if (!api) return undefined;

  const headers = new Headers(init?.headers ?? request?.headers);
  if (isSealed(headers)) return undefined;
  const given = init?.body ?? (await request?.clone().blob());
  const body = await textOf(given).catch(() => undefined);
  if (body === undefined) return undefined;

  return {
    api,
    endpoint: origin + path,
    body,
    signal: init?.signal ?? request?.signal,
    send(changed) {
      if (changed !== null)
        return fetch(resource, {
          ...init,
          headers: headersFor(changed, headers),
          body: changed,
        });
      // The body of a `Request` can be sent only once.
      return fetch(resource, request ? { ...init, body: given } : init);
    },
  };
}

function isSealed(headers: Headers): boolean {
  const isSignedForAws =
    headers.get("authorization")?.startsWith("AWS4-") ?? false;
  return isSignedForAws || SEALS.some((name) => headers.has(name));
}

/** A stream is left alone: it may be long in coming, and reading it would use it up. */
async function textOf(body: BodyInit | undefined): Promise<string | undefined> {
  if (typeof body === "string") return body;
  if (body instanceof Blob) return utf8.decode(await body.arrayBuffer());
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body))
    return utf8.decode(body);
  return undefined;
}

function headersFor(body: string, given: Headers): Headers {
  const headers = new Headers(given);
  headers.delete("content-length");
  // Under the caller's key, a server would repeat its refusal. The same body still gets the same key.
  const key = headers.get("idempotency-key");
  if (key !== null)
    headers.set(
      "idempotency-key",
      createHash("sha256").update(key).update(body).digest("hex"),
    );
  return headers;
}

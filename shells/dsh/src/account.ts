// Whose plan a provider's requests run on. A window that a server has stated holds for one address and one key.
import { createHash } from "node:crypto";

import type { Context, Provider } from "./host.js";

/** The host describes its settings only all at once, which is too much work for every step. */
const FRESH_MS = 5000;

interface Profile {
  baseURL?: string;
  apiKeyEnv?: string;
}

export class Accounts {
  readonly #known = new Map<string, { at: number; hash: string }>();

  constructor(readonly ctx: Context) {}

  /** Only the hash leaves this file. */
  async of(provider: Provider): Promise<string> {
    const known = this.#known.get(provider.provider);
    if (known && Date.now() - known.at < FRESH_MS) return known.hash;
    const { baseURL, apiKeyEnv } = this.#profile(provider);
    const key = apiKeyEnv && (await this.#key(apiKeyEnv));
    const hash = createHash("sha256")
      .update(JSON.stringify([baseURL, key]))
      .digest("hex");
    this.#known.set(provider.provider, { at: Date.now(), hash });
    return hash;
  }

  #profile({ settingsNs, settingsPath }: Provider): Profile {
    const all = this.ctx.get("settings")?.describe({ redactSecrets: true });
    let value = all?.find(({ ns }) => ns === settingsNs)?.value;
    for (const key of settingsPath)
      value = (value as Record<string, unknown> | undefined)?.[key];
    return value ?? {};
  }

  /** A key that cannot be read is the host's to report, when it sends the request. */
  async #key(name: string): Promise<string | undefined> {
    const found = this.ctx.get("credentials")?.resolve(name);
    return (await found?.catch(() => undefined))?.value;
  }
}

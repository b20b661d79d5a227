// The model that answers. A virtual model is only a selection, which picks another for each request.
import type { Context, Model } from "./host.js";

const VIRTUAL_API = "pi-virtual";

/**
 * Under a virtual model, the one that answered or refused last. With a request's payload, the one that it names:
 * there is none if that has not answered yet, and so has taught nothing.
 */
export function answeringModel(
  ctx: Context,
  payload?: unknown,
): Model | undefined {
  if (ctx.model?.api !== VIRTUAL_API) return ctx.model;
  const { model, modelId } = (payload ?? {}) as Record<string, unknown>;
  const named = model ?? modelId;
  for (const { message } of ctx.sessionManager.getBranch().toReversed()) {
    if (message?.role !== "assistant" || message.api === VIRTUAL_API) continue;
    if (named === undefined || named === message.model)
      return ctx.modelRegistry.find(
        String(message.provider),
        String(message.model),
      );
  }
  return named === undefined ? ctx.model : undefined;
}

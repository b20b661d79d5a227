// Which model an agent's next request goes to, and how much output it may reserve there.
import type { Agent, CallConfig } from "./host.js";
import type { Route } from "./binding/protocol.js";

interface Known {
  /** The model that the newest system prompt was assembled for: a switch shows here first. */
  selected?: Route;
  /** The newest request: what was selected then, and where it went after every plugin had its say. */
  last?: { selected?: Route; route: Route };
  caps: Map<string, number>;
  /** The host starts each request from the last one's settings, so a cap must be taken back for another route. */
  lowered?: { from?: number; to: number };
}

const routeOf = ({
  provider,
  model,
}: Partial<CallConfig>): Route | undefined =>
  provider && model ? { provider, model } : undefined;

const key = (route?: Route): string =>
  JSON.stringify([route?.provider, route?.model]);

export class Routes {
  readonly #agents = new WeakMap<Agent, Known>();

  select(agent: Agent, variables: Partial<CallConfig>): void {
    this.#known(agent).selected = routeOf(variables);
  }

  next(agent: Agent): Route | undefined {
    const { selected, last } = this.#known(agent);
    if (last && key(last.selected) === key(selected)) return last.route;
    return (
      selected ??
      routeOf(agent.session.requestHeader()?.config ?? agent.options)
    );
  }

  cap(agent: Agent, route: Route, maxTokens: number): void {
    this.#known(agent).caps.set(key(route), maxTokens);
  }

  /** Notes a request's route, and returns its settings within that route's cap. */
  request(agent: Agent, config: CallConfig): CallConfig {
    const known = this.#known(agent);
    known.last = {
      selected: known.selected,
      route: { provider: config.provider, model: config.model },
    };
    const wanted =
      known.lowered && known.lowered.to === config.maxTokens
        ? known.lowered.from
        : config.maxTokens;
    const cap = known.caps.get(key(config));
    known.lowered =
      cap !== undefined && cap < (wanted ?? Infinity)
        ? { from: wanted, to: cap }
        : undefined;
    const maxTokens = known.lowered?.to ?? wanted;
    if (maxTokens === config.maxTokens) return config;
    const changed = { ...config, maxTokens };
    if (maxTokens === undefined) delete changed.maxTokens;
    return changed;
  }

  #known(agent: Agent): Known {
    const known = this.#agents.get(agent) ?? { caps: new Map() };
    this.#agents.set(agent, known);
    return known;
  }
}

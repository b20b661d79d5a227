// Which model an agent's next request goes to.
import type { Route } from "./binding/protocol.js";
import type { Agent, CallConfig } from "./host.js";

interface Known {
  /** The model that the newest system prompt was assembled for: a switch shows here first. */
  selected?: Route;
  /** The newest request: what was selected then, and where it went after every plugin had its say. */
  last?: { selected?: Route; route: Route };
}

const routeOf = ({
  provider,
  model,
}: Partial<CallConfig>): Route | undefined =>
  provider && model ? { provider, model } : undefined;

const isSame = (one?: Route, other?: Route): boolean =>
  one?.provider === other?.provider && one?.model === other?.model;

export class Routes {
  readonly #agents = new WeakMap<Agent, Known>();

  select(agent: Agent, variables: Partial<CallConfig>): void {
    this.#known(agent).selected = routeOf(variables);
  }

  /** Notes where a request goes. */
  request(agent: Agent, route: Route): void {
    const known = this.#known(agent);
    known.last = { selected: known.selected, route };
  }

  next(agent: Agent): Route | undefined {
    const { selected, last } = this.#known(agent);
    if (last && isSame(last.selected, selected)) return last.route;
    return (
      selected ??
      routeOf(agent.session.requestHeader()?.config ?? agent.options)
    );
  }

  #known(agent: Agent): Known {
    const known = this.#agents.get(agent) ?? {};
    this.#agents.set(agent, known);
    return known;
  }
}

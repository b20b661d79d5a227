"""Sessions that a real host writes, and seeded ways to damage their logs."""

import copy
import json
import re
from collections.abc import Callable
from random import Random
from typing import Any

from harness import Call, Failure, Host, Reply, Request, logs, texts
from harness.logs import Json

Rows = list[Json]


def _work(host: Host) -> Rows:
    """Parallel calls, a failing one, to-dos, the folder's rules, a refusal, a retry and a restart."""
    model, cwd = host.home.model, host.home.cwd
    (cwd / "AGENTS.md").write_text("Count twice.\n")
    (cwd / "stock.txt").write_text("3 kettles, 2 lamps\n")
    todos = [{"content": "Count the stock", "status": "in_progress"}]
    reads = [Call("read", {"file_path": name}) for name in ("stock.txt", "none.txt")]
    model.script += [
        Reply("Reading.", reads, reasoning="Both files matter."),
        Reply(calls=[Call("todo_write", {"todos": todos})]),
        Reply("Five items."),
        Failure(400, "The model is resting."),
        Failure(503, "Try again."),
    ]
    with host.create("work") as session:
        for prompt in ("Count the stock.", "And the orders?", "Once more."):
            session.say(prompt)
    with host.open("work") as session:
        session.say("Thank you.")
    return logs.read(session.log)


def _folds(host: Host) -> Rows:
    """An image, a long result that the host prunes, two compactions, and a prompt that waits its turn."""
    model = host.home.model
    (host.home.cwd / "long.txt").write_text("a line of the ledger\n" * 700)
    with host.create("folds") as session:
        session.say("Look at this.", [texts.noise_png(Random(0), 16)])
        session.call("read", file_path="long.txt")
        model.script.append(
            Failure(400, "This model's maximum context length is 9 tokens.")
        )
        session.say("Sum it up.")
        session.evaluate(
            """for (const id of input)
              agent.followup({ id, role: "user", source: { kind: "user" }, content: [{ type: "text", text: id.repeat(90) }] });
            await agent.whenIdle();""",
            ["first ", "second "],
        )
        session.command("/compact")
        session.say("What is left?")
    return logs.read(session.log)


def _modes(host: Host) -> Rows:
    """A goal from start to end, plan mode and other permissions."""

    def complete(request: Request) -> Reply:
        goal = re.findall(r"goal-[0-9a-f-]{36}", request.text)[-1]
        done = {"goal_id": goal, "revision": 1, "action": "complete"}
        return Reply(calls=[Call("update_goal", done)])

    create = Call("create_goal", {"objective": "Count it all", "max_goal_rounds": 1})
    host.home.model.script += [Reply(calls=[create]), Reply("Started."), complete]
    with host.create("modes") as session:
        session.say("Make it a goal.")
        session.evaluate(
            "await new Promise((done) => setTimeout(done, 200)); await agent.whenIdle()"
        )
        session.command("/plan")
        session.say("Plan the move.")
        session.command("/plan off")
        session.command("/permission read-only")
        session.say("Only look.")
    return logs.read(session.log)


def written_by(host: Host) -> list[Rows]:
    return [story(host) for story in (_work, _folds, _modes)]


def harm_rows(rows: Rows, pick: Random) -> str:
    """What crashes, full disks and second writers do."""
    at, count = pick.randrange(1, len(rows) - 1), pick.choice((1, 1, 2, 5, 9))
    rest = rows[at:]
    harms = {
        "lost": rest[count:],
        "repeated": copy.deepcopy(rest[:count]) + rest,
        "swapped": [
            *rest[count : count + 1],
            *rest[1:count],
            rest[0],
            *rest[count + 1 :],
        ],
    }
    harm = pick.choice(("lost", "lost", "repeated", "swapped"))
    rows[at:] = harms[harm]
    return f"{harm} {count} at row {at} ({rest[0]['type']})"


def _changed(value: Any) -> Any:
    """A value of the same type."""
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case str():
            return value + "x"
        case list():
            return value[:-1]
        case dict():
            return value | {"extra": 1}
    return value


_REPLACEMENTS: list[Callable[[Any], Any]] = [
    _changed,
    lambda value: type(value)(),
    lambda _: None,
    lambda _: -1,
    lambda value: "7" if isinstance(value, int) else 7,
    lambda value: {} if isinstance(value, list) else [],
]


def harm_field(rows: Rows, pick: Random) -> str:
    """What a careless plugin or editor does. Each type of event is as likely as another."""
    kind = pick.choice(sorted({row["type"] for row in rows[1:]}))
    at = pick.choice([at for at, row in enumerate(rows) if row["type"] == kind])
    holder: Any = rows[at]
    key: Any = "data" if pick.random() < 0.8 else pick.choice(list(holder))
    path = [key]
    # Whether an attachment is in the host's store cannot be told from the log.
    while (
        isinstance(inner := holder[key], dict | list)
        and inner
        and key != "attachment"
        and pick.random() < 0.85
    ):
        holder = inner
        key = pick.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        path.append(key)
    if pick.random() < 0.25:
        del holder[key]
        return f"row {at} ({kind}) without {path}"
    holder[key] = pick.choice(_REPLACEMENTS)(holder[key])
    return f"row {at} ({kind}) with {path} = {json.dumps(holder[key]):.60}"

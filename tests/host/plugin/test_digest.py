"""What a digest makes of the host's own tools and injected messages."""

import json
import re
import time
from random import Random

import pytest

from harness import LATEST, Call, Home, Model, Reply, cli, logs, texts
from harness.releases import ROOT

WINDOW = 32_000
# Together the parts overflow the window, and each is too short for the host's pruner.
PARTS, PART_CHARS = 20, 6_500
HOUSE_RULE = "Amounts are whole cents everywhere."
FOLDER_RULE = "Every migration needs a way back."
SKILL = "Bump the version before the changelog."
MOST_OWN_TOKENS = 600


class ShellHome(Home):
    """The host runs the scripted commands without its sandbox, which not every machine can provide."""

    def environment(self):
        return super().environment() | {"DSH_PERMISSION_MODE": "danger-full-access"}


def put(home, path, text):
    file = home.cwd / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture(scope="module")
def shell_home(tmp_path_factory):
    with Model() as model:
        home = ShellHome(tmp_path_factory.mktemp("digest"), LATEST, model)
        put(home, "AGENTS.md", f"{HOUSE_RULE}\n")
        put(home, "db/AGENTS.md", f"{FOLDER_RULE}\n")
        put(home, "db/schema.sql", "create table ledger (cents integer);\n")
        skill = f"---\nname: ship\ndescription: Shipping\n---\n{SKILL}\n"
        put(home, ".agents/skills/ship/SKILL.md", skill)
        for part in range(PARTS):
            put(home, f"part{part}.txt", texts.prose(Random(part), PART_CHARS))
        yield home


@pytest.fixture(scope="module")
def shell_host(shell_home, entry):
    asking = {"id": "ask", "name": "@deepseek-ai/dsh-tool-ask-user"}
    patch = [{"insert": [asking | {"config": {"mode": "timed"}}]}]
    with shell_home.start({entry: {}}, patch) as host:
        yield host


@pytest.fixture
def session(shell_host, strictest, request):
    shell_host.home.model.reset()
    with shell_host.create(request.node.name) as session:
        yield session
    strictest.read(session.log)


def calling(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def bash(command, **rest):
    return calling("bash", command=command, description="Run", **rest)


def say(session, prompt, *script):
    session.host.home.model.script = list(script)
    turn = session.say(prompt)
    assert turn.completed, turn.reason
    return turn


def overflow(session, prompt="Read every part."):
    """The accepted requests of a turn that reads until its own start is folded."""
    model = session.host.home.model
    model.window, model.refusal = WINDOW, "anthropic"
    reads = [calling("read", file_path=f"part{part}.txt") for part in range(PARTS)]
    requests = say(session, prompt, *reads).requests
    return [request for request in requests if request.status == 200]


def digest(request):
    (found,) = re.findall(
        r"<ctxfold-digest.*?</ctxfold-digest>", request.text, re.DOTALL
    )
    return found


def under(text, heading):
    (section,) = [part for part in text.split("\n## ") if part.startswith(heading)]
    return section


def wait_for_notice(session, kind, count=1):
    """Until the agent has taken so many messages of this source."""
    for _ in range(600):
        events = session.evaluate(
            "await agent.whenIdle(); return agent.session.snapshotEvents()"
        )
        messages = [it["data"] for it in events if it["type"] == "user/message"]
        if sum(it["source"]["kind"] == kind for it in messages) >= count:
            return
        time.sleep(0.3)
    pytest.fail(f"no message of the kind {kind} came")


def test_rules_and_a_skill_stay_and_requests_keep_their_order(session):
    say(session, "Hello.")
    # With less output the turn would be too small to be worth folding.
    work = bash("seq 300"), Reply("Files, then.")
    say(session, "Store the ledger in flat files.", *work)
    requests = overflow(session, "/ship No, store it in the database.")
    assert all(HOUSE_RULE in it.text and SKILL in it.text for it in requests)
    seen = requests[-1].text
    assert "in flat files" in digest(requests[-1])
    assert seen.rindex("in flat files") < seen.rindex("in the database")
    kinds = [event["type"] for event in logs.read(session.log)]
    assert kinds.count("compaction/summary") == kinds.count("compaction/start") > 0


def test_checks_jobs_files_and_notes_are_told_as_they_stand(session):
    home = session.host.home
    put(home, "test.sh", 'test -e slow && sleep 1; echo "error: 3 is not 4"; exit 1')
    say(
        session,
        "Mend the totals.",
        calling("write", file_path=str(home.cwd / "sum.py"), content="def add():\n"),
        calling("edit", file_path="sum.py", old_string="add", new_string="total"),
        calling("edit", file_path="db/schema.sql", old_string="no", new_string="x"),
        bash("mv sum.py totals.py"),
        bash("sh test.sh"),
        bash("touch slow"),
        bash("sh test.sh", timeoutMs=200),
        bash("sleep 300", run_in_background=True),
        calling("context_note", text="The rounding is done twice."),
    )
    wait_for_notice(session, "tool-jobs")
    text = digest(overflow(session)[-1])
    changed = under(text, "Files changed")
    assert "totals.py: moved from sum.py, written whole, 1 edit" in changed
    assert "schema.sql" not in changed
    assert re.search(r"job bash-\w+ is unread.*\n  > error: 3 is not 4", text)
    assert "passed" not in text
    running = under(text, "Started in the background")
    assert re.search(r"bash-\w+: `sleep 300`", running)
    assert "test.sh" not in running
    assert "The rounding is done twice." in under(text, "Notes")


def test_a_subagents_report_and_the_users_goal_survive(session):
    finding = "The refund is booked on the wrong day."

    def answer(request):
        if "Delegate it." in request.text:
            return Reply("Waiting.")
        if finding in request.text:
            return Reply("That is all.")
        return calling("send_message", agent_id=session.id, message=finding)

    task = calling("subagent", description="Trace refunds", prompt="Trace them.")
    say(session, "Delegate it.", task, *[answer] * 6)
    wait_for_notice(session, "subagent-settled")
    session.host.home.model.script = []
    for order in ("Close the books", "pause", "edit Close the year"):
        assert session.command(f"/goal {order}")["kind"] == "success"
    session.evaluate("await agent.whenIdle()")
    text = digest(overflow(session)[-1])
    reports = "".join(re.findall(r"Subagent \S+ reported:\n(?:>.*\n)+", text))
    assert finding in reports
    assert "That is all." in reports
    assert not re.search(r"\] Agent \S+:", text)
    assert "Goal (paused):\n> Close the year" in text


def test_a_subagent_keeps_its_parents_order(session):
    order = "Leave the March refunds out."
    model = session.host.home.model
    model.window, model.refusal = WINDOW, "anthropic"
    reads = (calling("read", file_path=f"part{part}.txt") for part in range(PARTS))

    def answer(request):
        if "Delegate it." in request.text:
            return Reply("Waiting.")
        return (
            next(reads, Reply("Traced.")) if order in request.text else Reply("Ready.")
        )

    task = calling("subagent", description="Trace refunds", prompt="Get ready.")
    say(session, "Delegate it.", task, *[answer] * 3)
    wait_for_notice(session, "subagent-settled")
    (child,) = set(re.findall(r"started subagent ([\w-]+)", model.requests[-1].text))
    sending = calling("send_message", agent_id=child, message=order)
    say(session, "Tell it.", sending, *[answer] * 2 * PARTS)
    wait_for_notice(session, "subagent-settled", 2)
    last = [it for it in model.requests if "Delegate it." not in it.text][-1]
    assert re.search(rf"Agent {session.id}:\n(>.*\n)*.*{order}", digest(last))


def test_answers_stand_with_their_questions_also_late_and_on_a_plan(session):
    def asking(id, question, timeout):
        options = [{"label": "Monthly"}, {"label": "Yearly"}]
        questions = [{"id": id, "question": question, "options": options}]
        return calling("ask_user_question", questions=questions, timeout=timeout)

    def type_next_answer(text):
        session.evaluate(
            """
            const stop = ctx.on("user-questions/request", async ({ questions: [{ id }] }) => {
              stop();
              return { answers: [{ id, selected: [], custom: input }] };
            }, { global: true });
            """,
            text,
        )

    type_next_answer("Weekly")
    say(session, "Set up billing.", asking("bill", "Bill how often?", -1))
    turn = say(session, "And audits.", asking("audit", "Audit how often?", 1))
    (call,) = [it["data"]["callId"] for it in turn.events if it["type"] == "tool/call"]
    session.evaluate(
        """
        const answers = [{ id: "audit", selected: ["Yearly"] }];
        ctx.get("userQuestions").answer(agent, input, { answers });
        await agent.whenIdle();
        """,
        call,
    )
    assert session.command("/plan")["kind"] == "success"
    type_next_answer("Keep the old table.")
    plan = f"# Drop the table\n{texts.prose(Random(0), 1_000)}"
    say(session, "Plan it.", calling("exit_plan_mode", plan=plan))

    text = digest(overflow(session)[-1])
    in_order = (
        "Bill how often?",
        'bill = ["Weekly"]',
        "Audit how often?",
        'audit = ["Yearly"]',
        "User, declining exit_plan_mode:\n> Keep the old table.",
        "Plan, not approved",
    )
    assert re.search(".*".join(map(re.escape, in_order)), text, re.DOTALL), text


def test_work_in_hand_outlasts_a_rewind_whatever_the_report_says(session):
    todos = [{"content": "Backfill the ledger", "status": "pending"}]
    turn = say(
        session,
        "Explore.",
        calling("checkpoint", objective="the schema"),
        calling("read", file_path="part0.txt"),
        calling("read", file_path="db/schema.sql"),
        calling("skill", name="ship"),
        calling("todo_write", todos=todos),
        calling("context_note", text="Cents are signed."),
        calling("read", file_path="part1.txt"),
        calling("rewind"),
        Reply("Nothing to report."),
    )
    before, after = turn.requests[-3].text, turn.requests[-1].text
    start = texts.prose(Random(1), PART_CHARS).splitlines()[0]
    assert start in before
    assert start not in after
    for kept in (FOLDER_RULE, SKILL, "Backfill the ledger", "Cents are signed."):
        assert kept in after


def test_an_empty_note_is_refused(session):
    assert "Give the note as `text`" in session.call("context_note", text=" ")


def test_our_schemas_and_prompt_stay_small(session, tmp_path):
    request = say(session, "Hello.").requests[0]
    is_ours = re.compile(r"context_\w+|checkpoint|rewind").fullmatch
    tools = [it for it in request.body["tools"] if is_ours(it["name"])]
    prompt = re.findall(r".*call `(?:checkpoint|rewind)`.*", request.text)
    assert (len(tools), len(prompt)) == (7, 2)
    ours = tmp_path / "ours.txt"
    ours.write_text("\n".join([json.dumps(tools, separators=(",", ":")), *prompt]))
    assert cli.report("estimate", ours)["tokens"] <= MOST_OWN_TOKENS


def test_code_mode_is_read_through_its_inner_calls(shell_home, entry):
    shell_home.model.reset()
    script = """
        await tools.write({ file_path: "rates" + ".py", content: "vat = 19" });
        await tools.bash({ description: "Run", command: "echo no $((2 + 3)) rates; exit 3" });
        await tools.context_note({ text: "VAT is " + "fixed." });
    """
    ptc = {"id": "tools", "config": {"mode": "ptc"}}
    with shell_home.start({entry: {}}, [ptc]) as host, host.create("code") as session:
        say(
            session,
            "Set the rates.",
            calling("run_code", code=script, description="Set"),
        )
        for part in range(8):
            say(session, texts.prose(Random(part), 9_000))
        assert session.command("/rescue")["kind"] == "success"
        text = digest(say(session, "Go on.").requests[-1])
    assert "rates.py: written whole" in under(text, "Files changed")
    assert "failed with exit code 3\n  > no 5 rates" in text
    assert "VAT is fixed." in under(text, "Notes")


@pytest.mark.parametrize("version", [0, 4])
def test_a_digest_of_the_first_release_is_rebuilt(strictest, tmp_path, version):
    released = ROOT / f"fixtures/released/folded.v{version}.jsonl.zstd"
    output = tmp_path / "again.jsonl.zstd"
    cli.run("rescue", released, "--window", 16_000, "--output", output)
    strictest.read(output)
    seen = "\n".join(it["text"] for it in cli.report("show", output)["messages"])
    assert seen.count("<ctxfold-digest") == 1
    assert "## What the user said" not in seen
    assert "] User:\n> Agreed. Finance says" in seen

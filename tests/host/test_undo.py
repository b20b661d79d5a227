"""After `ctxfold undo`, the real host sends the whole history again, and the turns since."""

from random import Random

import pytest

from harness import cli, texts

WINDOW = 24_000


def fill(session, first):
    """The agent reads files until the model refuses. Returns a line of each file."""
    marks = []
    for nth in range(first, first + 40):
        marks.append(f"# part {nth} ends here")
        code = texts.code(Random(nth), 7_000)
        if not session.say(f"{code}\n{marks[-1]}\n{code}").completed:
            return marks
    raise AssertionError("the model never refused")


@pytest.mark.every_release
def test_each_undo_brings_back_one_fold_and_keeps_the_turns_since(home, strictest):
    model, log = home.model, home.log("s")
    model.window, model.refusal = WINDOW, "gateway"
    with home.start() as host:
        host.create("s").close()
        parts = []
        for first in (0, 100):
            with host.open("s") as session:
                parts.append(fill(session, first))
            cli.run("rescue", log, "--in-place")
            with host.open("s") as session:
                assert session.say(f"Said after fold {first}.").completed

        model.window = 1_000_000
        for remaining in (1, 0):
            assert cli.report("undo", log, "--in-place")["remaining"] == remaining
            cli.run("check", log)
            strictest.read(log)
            with host.open("s") as session:
                assert session.prices_add_up()
                turn = session.say("Go on.")
            sent = turn.requests[-1].text
            assert turn.completed
            assert ("<ctxfold-" in sent) == bool(remaining)
            assert all(mark in sent for marks in parts[remaining:] for mark in marks)
            assert "Said after fold 100." in sent
        assert "Said after fold 0." in sent
    assert cli.report("undo", log, exit=1)["reason"] == "nothing-to-undo"

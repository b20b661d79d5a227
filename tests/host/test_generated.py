"""Sessions from the fuzzer's simulated host, after rescues and rewinds, before the real 0.2.1 host."""

import base64
import json
import re
import subprocess
from random import Random

import pytest

from harness import HostError, cli, logs, texts

SESSIONS = 200
INBOX = ("bad-splice", "still-queued")


@pytest.fixture(scope="module")
def generated():
    printed = subprocess.check_output([cli.example("sessions"), str(SESSIONS)])
    return [json.loads(line) for line in printed.splitlines()]


def store(home, id, lines):
    """As `Home.add`, for lines that need not be JSON."""
    log = home.add(id, [json.loads(lines[0])])
    with log.open("ab") as file:
        file.write(logs.frame_of(lines[1:]))
    return log


def stored_image(host):
    """A real attachment, for requests to carry. It is spelled as long as the simulated ones, so prices hold."""
    side = 64  # Two digits for each side, and five for the bytes.
    png = base64.b64encode(texts.noise_png(Random(0), side)).decode()
    return json.dumps(
        host.order("attach", image=png)["attachment"], separators=(",", ":")
    )


def test_each_one_reloads_and_those_of_format_4_run(generated, latest_home):
    """The packaged host reads older formats, but lacks the worker that resuming them needs."""
    assert sum(session["rewinds"] > 0 for session in generated) >= SESSIONS / 10
    assert sum(session["rescues"] > 0 for session in generated) >= SESSIONS / 2
    ran = 0
    with latest_home.start() as host:
        image = stored_image(host)
        for session in generated:
            id = f"seed-{session['seed']}"
            log = store(
                latest_home,
                id,
                [
                    re.sub(r'\{"attachmentId":.*?\}', image, row)
                    for row in session["rows"]
                ],
            )
            cli.run("check", log)
            host.order("read", id=id)
            if log == latest_home.log(id):
                with host.open(id) as opened:
                    assert opened.say("Go on.").completed, id
                ran += 1
    print(f"{len(generated)} sessions reloaded, and {ran} ran a turn")
    assert ran >= SESSIONS / 8


def test_check_agrees_with_the_host_on_damaged_copies(generated, strictest):
    verdicts, disagreements = [], []
    for session in generated:
        id = f"damaged-{session['seed']}"
        report = cli.report(
            "check", store(strictest.home, id, session["damaged"]), exit=None
        )
        ours = {finding["effect"] for finding in report["findings"]}
        try:
            theirs = strictest.order("read", id=id)
        except HostError as refusal:
            theirs = str(refusal)
        verdicts.append(bool(theirs))
        # Reading shows neither the inbox nor a field that the host fails on later.
        is_inbox = any(finding["code"] in INBOX for finding in report["findings"])
        if theirs:
            agrees = bool(ours & {"refuses-log", "breaks-session"})
        else:
            agrees = is_inbox or "refuses-log" not in ours
        if not agrees:
            disagreements.append((id, report["findings"], theirs))
    assert disagreements == []
    print(f"both refused {sum(verdicts)} of {len(verdicts)}")
    assert 0.05 <= sum(verdicts) / SESSIONS <= 0.95

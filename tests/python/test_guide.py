"""Each example of the guide, with a history that is too large for the server."""

import re
from pathlib import Path

import pytest

GUIDE = Path("python.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
assert EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_folds(example, model, history, capsys):
    exec(example, {"model": "m", "messages": history()})
    if "OpenAI" in example:
        assert model.verdicts() == [False, True]
    else:
        assert re.search(r"folded \d+ messages", capsys.readouterr().out)

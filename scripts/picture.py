"""Draws the README's picture from what ctxfold says about fixtures/stuck, before and after a rescue.

python3 scripts/picture.py target/debug/ctxfold > docs/before-after.svg
"""

import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

FIXTURE = Path(__file__).parent.parent / "fixtures/stuck"
WIDTH, MARGIN, BAR_HEIGHT = 840, 20, 24
WINDOW_WIDTH = WIDTH - 2 * MARGIN
# The digest's card: so much of it is legible at the width of a README.
CARD_TOP, LINE_HEIGHT, COLUMNS, LINES_OF_A_SECTION = 172, 16, 106, 3
INK, FAINT, RED, GREEN = "#1f2328", "#59636e", "#cf222e", "#1a7f37"
COLOURS = {
    "prompt and tools": "#afb8c1",
    "user": "#8250df",
    "assistant": "#0969da",
    "tool results": "#9ccbf5",
    "digest": "#e3a008",
    "reserved for the reply": "#e6eaef",
}
PARTS = {
    "user": "user",
    "assistant": "assistant",
    "result": "tool results",
    "digest": "digest",
}


def text(x: float, y: float, words: str, fill: str = INK, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{fill}"{more}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect x="{x:.1f}" y="{y}" {size} fill="{fill}"/>'


def segments(status: Any, messages: list[Any]) -> Iterator[tuple[str, float, float]]:
    """Each part of the request, with its place and its width."""
    sizes = [("prompt and tools", status["derivedTokens"] - status["measuredTokens"])]
    sizes += [
        (PARTS.get(it["kind"], "prompt and tools"), it["tokens"]) for it in messages
    ]
    sizes.append(("reserved for the reply", status["window"]["reserveTokens"]))
    x = float(MARGIN)
    for part, tokens in sizes:
        width = tokens * WINDOW_WIDTH / status["window"]["windowTokens"]
        yield part, x, width
        x += width


def bar(y: int, name: str, status: Any, messages: list[Any]) -> Iterator[str]:
    size = f"{len(messages)} messages, {status['derivedTokens']:,} tokens"
    verdict = f"{status['state']}: {status['occupancy']:.0%} of the window"
    colour = GREEN if status["fits"] else RED
    yield text(MARGIN, y - 8, f"{name}: {size}", more=' font-weight="600"')
    yield text(WIDTH - MARGIN, y - 8, verdict, colour, ' text-anchor="end"')
    for part, x, width in segments(status, messages):
        # A hairline parts one message from the next.
        yield box(x, y, max(width - 0.6, 0.4), BAR_HEIGHT, COLOURS[part])
    size = f'width="{WINDOW_WIDTH}" height="{BAR_HEIGHT}"'
    yield f'<rect x="{MARGIN}" y="{y}" {size} fill="none" stroke="{colour}"/>'


def legend(y: int) -> Iterator[str]:
    x = float(MARGIN)
    for part, colour in COLOURS.items():
        yield box(x, y - 10, 10, 10, colour)
        yield text(x + 14, y, part, FAINT, ' font-size="12"')
        x += 34 + 6.4 * len(part)


def sample(digest: str) -> Iterator[str]:
    """A few lines of each section: from the user's newest request on, or else the first."""
    for section in digest.split("\n## ")[1:]:
        heading, *lines = section.strip().splitlines()
        requests = [nth for nth, line in enumerate(lines) if line.endswith("] User:")]
        start = max(requests, default=0)
        yield f"## {heading}"
        if start > 0:
            yield "…"
        for line in lines[start : start + LINES_OF_A_SECTION]:
            is_long = len(line) > COLUMNS
            yield textwrap.shorten(line, COLUMNS, placeholder=" …") if is_long else line
        if len(lines) > start + LINES_OF_A_SECTION:
            yield "…"


def card(lines: list[str], above: tuple[float, float], top: int) -> Iterator[str]:
    """The digest's text, below a funnel from its place in the bar."""
    (x, width), right = above, WIDTH - MARGIN
    funnel = (
        f"{x:.1f},{top} {x + width:.1f},{top} {right},{CARD_TOP} {MARGIN},{CARD_TOP}"
    )
    yield f'<polygon points="{funnel}" fill="#fdf0c8"/>'
    yield box(MARGIN, CARD_TOP, WINDOW_WIDTH, (len(lines) + 1) * LINE_HEIGHT, "#fff8e1")
    yield '<g font-family="ui-monospace, Menlo, Consolas, monospace" font-size="12">'
    for nth, line in enumerate(lines, start=1):
        y = CARD_TOP + 4 + nth * LINE_HEIGHT
        yield text(MARGIN + 10, y, line, more=' xml:space="preserve"')
    yield "</g>"


def picture(program: str, session: Path) -> Iterator[str]:
    def ask(command: str, *flags: str) -> Any:
        arguments = [program, command, str(session), "--json", *flags]
        return json.loads(subprocess.check_output(arguments))

    before = ask("status"), ask("show")["messages"]
    lines = list(sample(ask("rescue", "--in-place")["digest"]))
    after = ask("status"), ask("show")["messages"]
    digest = next((x, width) for it, x, width in segments(*after) if it == "digest")
    height = CARD_TOP + (len(lines) + 1) * LINE_HEIGHT + MARGIN
    before_y, after_y = 62, 124

    font = 'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="14"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {font}>'
    yield box(0, 0, WIDTH, height, "#ffffff")
    yield from legend(24)
    yield from bar(before_y, "Before", *before)
    yield from bar(after_y, "After ctxfold rescue", *after)
    yield from card(lines, digest, after_y + BAR_HEIGHT + 1)
    yield "</svg>"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        session = shutil.copytree(FIXTURE, Path(scratch) / "stuck")
        drawn = "\n".join(picture(sys.argv[1], session))
    sys.stdout.buffer.write(f"{drawn}\n".encode())


if __name__ == "__main__":
    main()

"""Makes a samples file for fit_estimate.py: cuts a corpus into pieces and counts their tokens exactly.

The corpus is a folder of UTF-8 files laid out as CLASS/SOURCE. Generated texts are added for what a
corpus seldom holds and a session sometimes does: hashes, rare characters, long runs, tables, rows of dots.
Needs `tokenizers` 1.0.
"""

import argparse
import base64
import json
import re
import string
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

from tokenizers import Tokenizer

BLOCKS = {
    "rare_cjk": [
        (0x4E00, 0x9FA5),
        (0x4E00, 0x9FA5),
        (0x3400, 0x4DBF),
        (0x20000, 0x2A6DF),
        (0xAC00, 0xD7A3),
    ],
    "emoji": [
        (0x1F300, 0x1F64F),
        (0x1F680, 0x1F6C5),
        (0x1F90C, 0x1F9FF),
        (0x2600, 0x27BF),
    ],
    "symbols": [
        (0xA1, 0x24F),
        (0x2190, 0x22FF),
        (0x2500, 0x25FF),
        (0x2800, 0x28FF),
        (0xE000, 0xF8FF),
    ],
}
ALPHABETS = [
    string.ascii_lowercase,
    string.ascii_lowercase,
    string.ascii_uppercase,
    string.ascii_letters,
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase + "234567",
    string.punctuation,
    string.printable,
    "ACGT",
    "acgt",
    string.digits,
]
RUN_UNITS = [
    *map(chr, range(128)),
    *"─━═█░▒■·…—•é中哈啊あーㅋ😀✅\u00a0\u3000\u200b\ufffd",
    "\r\n",
    ". ",
    "- ",
    "ab",
    " \n",
]


def pieces(text: str, rng: Random) -> Iterator[str]:
    """Cuts a text into pieces from a short line to a few pages, at line ends where there are any."""
    start = 0
    while start < len(text):
        end = start + int(10 * 300 ** (rng.random() ** 2))
        end = text.find("\n", end, end + 200) + 1 or end
        yield text[start:end].removesuffix(rng.choice(["\n", ""])) or "\n"
        start = end


def words(rng: Random, word: Callable[[], str]) -> str:
    return rng.choice(["\n", "\n", " ", ", ", ","]).join(
        word() for _ in range(rng.randint(2, 24))
    )


def scrambled(rng: Random, alphabet: Sequence[int]) -> str:
    """Words of code points drawn at random."""
    length = rng.choice([1, 3, 8, 30, 30])
    return words(rng, lambda: "".join(map(chr, rng.choices(alphabet, k=length))))


def encoded(rng: Random) -> str:
    size = rng.choice([4, 16, 20, 32, 64])
    encodings: list[Callable[[bytes], str]] = [
        bytes.hex,
        bytes.hex,
        lambda raw: raw.hex(" "),
        lambda raw: raw.hex().upper(),
        lambda raw: str(uuid.UUID(bytes=(raw * 4)[:16], version=4)),
        lambda raw: base64.b64encode(raw).decode(),
        lambda raw: base64.urlsafe_b64encode(raw).decode(),
    ]
    encode = rng.choice(encodings)
    return words(rng, lambda: encode(rng.randbytes(size)))


def numbers(rng: Random) -> str:
    form, digits = (
        rng.choice(["{:.0f}", "{:.0f}", "{:.2f}", "{:12.6f}", "{:e}", "{:,.0f}"]),
        rng.choice([1, 2, 4, 8, 16]),
    )
    return words(rng, lambda: form.format(10 ** rng.uniform(0, digits)))


def progress(rng: Random) -> str:
    """A test runner's rows: a dot for each pass, and a letter for each other result."""
    marks = rng.choice(
        ["F", "s", "FsxE", "FsxXE", "EF", "FSIRWE", "iF", "F*", "sssF", "xs"]
    )
    share, width = 0.5 ** rng.uniform(1, 7), rng.choice([50, 63, 72, 80, 88, 400])
    form = rng.choice(
        [
            "{row}",
            "{row} [{done:3}%]",
            "tests/test_{done}.py {row}",
            "{row}  {done} / 99",
        ]
    )
    rows = (
        "".join(
            rng.choice(marks) if rng.random() < share else "." for _ in range(width)
        )
        for _ in range(rng.randint(1, 12))
    )
    return "\n".join(form.format(row=row, done=done) for done, row in enumerate(rows))


def table(rng: Random, vocabulary: Sequence[str]) -> str:
    """Columns padded with spaces, as command lines, databases and Markdown print them."""
    cells: list[Callable[[], str]] = [
        lambda: rng.choice(vocabulary),
        lambda: rng.choice(vocabulary),
        lambda: " ".join(rng.choices(vocabulary, k=rng.randint(1, 4))),
        lambda: rng.choice(["yes", "no", "-", "Running", "ok", "root", "NULL", "true"]),
        lambda: str(int(10 ** rng.uniform(0, 5))),
        lambda: f"{rng.uniform(0, 99):.1f}",
    ]
    height, columns = rng.randint(3, 20), []
    for cell in rng.choices(cells, k=rng.randint(2, 7)):
        column = [cell() for _ in range(height)]
        width = max(map(len, column)) + rng.choice([0, 0, 2, 6, 14])
        pad = rng.choice([str.ljust, str.ljust, str.rjust])
        columns.append([pad(text, width) for text in column])
    bar = rng.choice([" ", "  ", "   ", " | ", " | ", " │ "])
    edge = rng.choice([bar, ""])
    rows = (edge + bar.join(row) + edge for row in zip(*columns, strict=True))
    return "\n".join(row.strip() for row in rows)


def generated(rng: Random, vocabulary: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Odd texts, each with its class."""
    for _ in range(800):
        yield "encoded", encoded(rng)
        yield "progress", progress(rng)
        yield "table", table(rng, vocabulary)
        yield "random_ascii", scrambled(rng, rng.choice(ALPHABETS).encode())
    for _ in range(250):
        yield "numbers", numbers(rng)
        yield (
            "whitespace",
            words(
                rng,
                lambda: (
                    rng.choice(" \t\n") * rng.randint(1, 40) + rng.choice(["x", "\r\n"])
                ),
            ),
        )
        for name, blocks in BLOCKS.items():
            yield name, scrambled(rng, range(*rng.choice(blocks)))
        yield (
            "binary",
            rng.randbytes(200).decode(rng.choice(["utf-8", "latin-1"]), "replace"),
        )
    # Every 64 code points that share a UTF-8 prefix, but for ASCII and the surrogates.
    for page in [
        *range(0x80, 0xD800, 64),
        *range(0xE000, 0x10000, 64),
        *range(0x10000, 0x110000, 4096),
    ] * 2:
        yield "any_script", "".join(chr(page + rng.randrange(64)) for _ in range(40))
    for unit in RUN_UNITS:
        for length in (20, 80, 300, 1000, 2000):
            yield "runs", unit * rng.randint(length, 2 * length)


def samples(corpus: Path, rng: Random) -> Iterator[tuple[str, str, str]]:
    """Each text, after its class and source."""
    vocabulary = ["name"]
    for path in sorted(filter(Path.is_file, corpus.glob("*/**/*"))):
        name, *source = path.relative_to(corpus).parts
        for piece in pieces(path.read_bytes().decode(), rng):
            vocabulary += re.findall(r"(?a)\b[A-Za-z][\w-]{1,20}", piece)[:2]
            yield name, "/".join(source), piece
    for index, (name, text) in enumerate(generated(rng, vocabulary)):
        yield name, f"generated-{index}", text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tokenizer", help="a tokenizer.json")
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(args.tokenizer).compile()
    for name, source, text in samples(args.corpus, Random(0)):
        tokens = len(tokenizer.encode(text, add_special_tokens=False))
        print(
            json.dumps(
                {"class": name, "source": source, "text": text, "deepseek": tokens}
            )
        )


if __name__ == "__main__":
    main()

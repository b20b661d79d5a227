"""Times the built estimate against an exact count of the same texts, and prints its error.

Needs cargo, zstandard and `tokenizers` 1.0.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer

from samples import read_samples

ROUNDS = 15
ESTIMATE = [
    "cargo",
    "run",
    "--quiet",
    "--release",
    "--package=ctxfold",
    "--example=time_estimate",
]


def run_estimate(texts: list[str]) -> tuple[float, list[int]]:
    root = Path(__file__).parent.parent
    done = subprocess.run(
        ESTIMATE,
        cwd=root,
        input=json.dumps(texts),
        text=True,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"the estimate did not build or run:\n{done.stderr}")
    result = json.loads(done.stdout)
    return result["seconds"], result["counts"]


def run_exact(texts: list[str], count: Callable[[str], int]) -> tuple[float, list[int]]:
    start = time.perf_counter()
    counts = list(map(count, texts))
    return time.perf_counter() - start, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("tokenizer", help="a tokenizer.json")
    args = parser.parse_args()
    texts = [sample.text for sample in read_samples(args.samples)]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    tokenizer = Tokenizer.from_file(args.tokenizer).compile()

    def count(text: str) -> int:
        return len(tokenizer.encode(text, add_special_tokens=False))

    ours, theirs = zip(
        *((run_estimate(texts), run_exact(texts, count)) for _ in range(ROUNDS)),
        strict=True,
    )

    fastest = min(ours)[0]
    print(
        f"{len(texts)} texts, {megabytes:.1f} MB; estimate: {megabytes / fastest:.0f} MB/s"
    )
    # The tokenizer remembers the words that it has split, which makes every later round faster.
    for name, seconds in (
        ("first round", theirs[0][0]),
        (f"best of {ROUNDS}", min(theirs)[0]),
    ):
        print(
            f"exact, {name}: {megabytes / seconds:.0f} MB/s, {seconds / fastest:.1f} times the estimate's time"
        )
    errors = [
        estimated / exact - 1
        for estimated, exact in zip(ours[0][1], theirs[0][1], strict=True)
    ]
    print(
        f"error: median {statistics.median(map(abs, errors)):.1%}, from {min(errors):+.1%} to {max(errors):+.1%}"
    )


if __name__ == "__main__":
    main()

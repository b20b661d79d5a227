"""Fits the token estimate to exact counts, prints cross-validated errors and writes the weights.

A samples file is JSON Lines, plain or zstd: {"class", "source", "text", "deepseek": exact count}.
Needs numpy, scipy and zstandard.
"""

import argparse
import re
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from samples import Sample, read_samples

Vector = NDArray[np.float64]

WEIGHTS = Path(__file__).parent.parent / "src/text/estimate/weights.rs"
UNIT = 128  # A weight is a byte, in this many parts of a token.
PAIRS = 256**2
# What pairs cannot see: where a run begins. Their weights follow those of the pairs.
RUNS = {
    "PADDING": (
        rb"(?<=[^ \n])  ",
        "What two or more spaces cost besides, unless they open a line.",
    ),
    "DOTS": (rb"(?<=[^.])\.\.", "What two or more dots cost besides."),
}
FOLDS = 5
RIDGE = 2.0
# Fitted weights are better than a guess, so a refinement holds on to them harder.
REFINING_RIDGE = 8.0
ITERATIONS = 150


def kind(byte: int) -> int:
    """Sorts bytes into 8 kinds: five of printable ASCII, controls, UTF-8 continuations and leads."""
    char = bytes([byte])
    tests = [
        char.islower(),
        char.isupper(),
        char.isdigit(),
        char == b" ",
        32 < byte < 127,
        byte < 0x80,
        byte < 0xC0,
    ]
    return [*tests, True].index(True)


def count_pairs(samples: list[Sample]) -> sparse.csr_array:
    """How often each text holds each pair of bytes. As in `estimate`, a text follows a line end."""
    texts = (
        np.frombuffer(b"\n" + sample.text.encode(), np.uint8).astype(np.int32)
        for sample in samples
    )
    pairs = [text[:-1] + text[1:] * 256 for text in texts]
    starts = np.cumsum([0, *map(len, pairs)])
    counts = sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(pairs), starts), (len(samples), PAIRS)
    )
    counts.sum_duplicates()
    return counts


def count_features(samples: list[Sample]) -> sparse.csr_array:
    texts = (sample.text.encode() for sample in samples)
    runs = [[len(re.findall(run, text)) for run, _ in RUNS.values()] for text in texts]
    return sparse.hstack([count_pairs(samples), sparse.csr_array(runs)], format="csr")


def read_weights(path: Path) -> Vector:
    """The weights in a file that `source_code` wrote, in tokens."""
    source = path.read_text()
    rows = re.findall(r"\*/ \[(.*)\],", source)
    runs = [re.findall(rf"{name}: u64 = (\d+)", source)[0] for name in RUNS]
    weights: Vector = np.array([*",".join(rows).split(","), *runs], float) / UNIT
    return weights


def solve(
    counts: sparse.csr_array, tokens: Vector, prior: Vector, ridge: float = RIDGE
) -> Vector:
    """Weighted least squares, drawn towards `prior`, with every weight from 1 to 255 units."""
    # Errors grow with a text's length: like its root while they are chance, faster once they are habit.
    importance = 1 / np.sqrt((tokens + 4) * (tokens + 100))
    used = counts.sum(axis=0) > 0
    counts, centre = counts[:, used], prior[used]
    # L-BFGS converges far sooner when every unknown has the same curvature.
    scale = (counts.power(2).T @ importance + ridge) ** -0.5

    def loss(scaled: Vector) -> tuple[float, Vector]:
        drift, error = scaled * scale - centre, counts @ (scaled * scale) - tokens
        slope = counts.T @ (importance * error) + ridge * drift
        return float(
            (importance * error**2).sum() + ridge * (drift**2).sum()
        ) / 2, slope * scale

    bounds = optimize.Bounds(1 / UNIT / scale, 255 / UNIT / scale)
    best = optimize.minimize(
        loss, centre / scale, jac=True, bounds=bounds, options={"maxiter": ITERATIONS}
    )
    weights = prior.copy()
    weights[used] = best.x * scale
    return weights


def fit(counts: sparse.csr_array, tokens: Vector, start: Vector | None) -> Vector:
    """The weight of each pair and run, in units. Where the texts say little, those of `start` stay."""
    if start is not None:
        return np.round(solve(counts, tokens, start, REFINING_RIDGE) * UNIT)
    # A tokenizer merges what is common. So pairs of the same kinds and rarity first share one weight,
    # which a pair then leaves only as far as its own evidence goes. An unseen pair costs a whole token.
    texts = (counts > 0).sum(axis=0)
    rarity = np.ceil(np.log2(texts[:PAIRS] + 1) / 2).astype(int)
    pair, kinds = np.arange(PAIRS), np.array([kind(byte) for byte in range(256)])
    group = rarity * 64 + kinds[pair % 256] * 8 + kinds[pair // 256]
    group = np.append(group, group.max() + 1 + np.arange(len(RUNS)))
    member = sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
    prior = member @ solve(counts @ member, tokens, np.full(member.shape[1], 0.5))
    prior[texts == 0] = 1
    return np.round(solve(counts, tokens, prior) * UNIT)


def estimate(counts: sparse.csr_array, weights: Vector) -> Vector:
    """As the engine's, but for its floor on stutters, which only ever raises a count."""
    units: Vector = counts @ weights
    return np.maximum((units + UNIT // 2) // UNIT, 1)


def cross_validate(
    samples: list[Sample],
    counts: sparse.csr_array,
    tokens: Vector,
    start: Vector | None,
) -> Vector:
    """Estimates each sample with a fit that saw nothing from its source."""
    folds = np.array([zlib.crc32(sample.source.encode()) % FOLDS for sample in samples])
    estimates = np.zeros(len(samples))
    for held in (folds == fold for fold in range(FOLDS)):
        estimates[held] = estimate(
            counts[held], fit(counts[~held], tokens[~held], start)
        )
    return estimates


def report(samples: list[Sample], estimates: Vector, tokens: Vector) -> None:
    classes = np.array([sample.label for sample in samples])
    sizes = np.array([len(sample.text.encode()) for sample in samples])
    bands = {
        "under 100 B": sizes < 100,
        "100 B to 1 KB": (sizes >= 100) & (sizes < 1000),
        "1 KB and up": sizes >= 1000,
    }
    groups = (
        {"all": sizes > 0}
        | bands
        | {name: (classes == name) & (sizes >= 100) for name in sorted(set(classes))}
    )
    print(
        f"{'(classes: 100 B and up)':24}{'texts':>7}{'median':>8}{'p95':>8}{'lowest':>8}{'sum':>8}"
    )
    for name, chosen in groups.items():
        if chosen.any():
            errors = estimates[chosen] / tokens[chosen] - 1
            median, p95 = np.quantile(abs(errors), [0.5, 0.95])
            total = estimates[chosen].sum() / tokens[chosen].sum() - 1
            print(
                f"{name:24}{chosen.sum():7}{median:8.1%}{p95:8.1%}{errors.min():+8.1%}{total:+8.1%}"
            )


def source_code(weights: Vector) -> str:
    lines = [
        "//! Written by `scripts/fit_estimate.py`. Do not edit.",
        "",
        "/// Weights are in this many parts of a token.",
        f"pub(super) const UNIT: u64 = {UNIT};",
        "",
    ]
    for (name, (_, meaning)), weight in zip(RUNS.items(), weights[PAIRS:], strict=True):
        lines += [f"/// {meaning}", f"pub(super) const {name}: u64 = {weight:.0f};", ""]
    lines += [
        "/// What a byte (the line) costs after another (the column, from 0x00 to 0xFF).",
        "pub(super) static WEIGHTS: [[u8; 256]; 256] = [",
    ]
    for byte, row in enumerate(weights[:PAIRS].astype(int).reshape(256, 256)):
        name = f"'{chr(byte)}'" if 32 <= byte < 127 else f"x{byte:02X}"
        lines.append(f"    /* {name} */ [{','.join(f'{weight:3}' for weight in row)}],")
    return "\n".join([*lines, "];", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "samples", type=Path, nargs="+", help="fitted together, reported apart"
    )
    parser.add_argument(
        "--count", default="deepseek", help="the field that holds the exact count"
    )
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument(
        "--refine", type=Path, metavar="WEIGHTS", help="start from this weights.rs"
    )
    args = parser.parse_args()
    files = {path: read_samples(path, args.count) for path in args.samples}
    samples = [sample for own in files.values() for sample in own]
    counts, tokens = (
        count_features(samples),
        np.array([sample.tokens for sample in samples], float),
    )
    known = read_weights(args.refine) if args.refine else None
    estimates, start = cross_validate(samples, counts, tokens, known), 0
    for path, own in files.items():
        print(f"\n{path.name}, {FOLDS}-fold cross-validation by source")
        report(
            own, estimates[start : start + len(own)], tokens[start : start + len(own)]
        )
        start += len(own)
    args.output.write_text(source_code(fit(counts, tokens, known)))


if __name__ == "__main__":
    main()

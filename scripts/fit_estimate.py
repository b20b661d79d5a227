"""Fits the token estimate to exact counts, prints cross-validated errors and writes the weights.

A samples file is JSON Lines, plain or zstd: {"class", "source", "text", "deepseek": exact count}.
Needs numpy, scipy and zstandard.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from samples import Sample, read_samples

Vector = NDArray[np.float64]

WEIGHTS = Path(__file__).parent.parent / "src/text/estimate/weights.rs"
UNIT = 128  # A weight is a byte, in this many parts of a token.
PAIRS, SHAPES = 256**2, 8**4
FOLDS = 5
RIDGE = 2.0
ITERATIONS = 120
LONG = 1000  # Bytes from which a text is reported as long.

KINDS = "aA0_$.cL"
LEGEND = "`a` lower case, `A` upper case, `0` digit, `_` space, `$` control, `.` punctuation, `c` UTF-8 continuation, `L` lead"


def kind(byte: int) -> str:
    if byte >= 0x80:
        return "c" if byte < 0xC0 else "L"
    char = chr(byte)
    tests = {"a": char.islower(), "A": char.isupper(), "0": char.isdigit(), "_": char == " ", ".": char.isprintable()}
    return next((name for name, holds in tests.items() if holds), "$")


KIND_OF = np.array([KINDS.index(kind(byte)) for byte in range(256)])


def features(samples: list[Sample]) -> sparse.csr_array:
    """Counts each pair of bytes and each shape of four in each text, as `estimate` does: pairs, then shapes."""
    columns = []
    for sample in samples:
        raw = np.frombuffer(b"\n\n\n" + sample.text.encode(), np.uint8).astype(np.int32)
        kinds = KIND_OF[raw]
        shapes = kinds[:-3] * 512 + kinds[1:-2] * 64 + kinds[2:-1] * 8 + kinds[3:]
        columns.append(np.concatenate([raw[2:-1] + raw[3:] * 256, PAIRS + shapes], dtype=np.int32))
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    counts = sparse.csr_array((np.ones(starts[-1], np.float32), np.concatenate(columns), starts), (len(samples), PAIRS + SHAPES))
    counts.sum_duplicates()
    return counts


def solve(counts: sparse.csr_array, tokens: Vector, importance: Vector, prior: Vector) -> Vector:
    """Weighted least squares, drawn towards `prior`, with every weight in the range of a byte."""
    used = counts.sum(axis=0) > 0
    counts, centre = counts[:, used].astype(np.float64), prior[used]
    # L-BFGS converges far sooner when every unknown has the same curvature.
    scale = (counts.power(2).T @ importance + RIDGE) ** -0.5

    def loss(scaled: Vector) -> tuple[float, Vector]:
        drift, error = scaled * scale - centre, counts @ (scaled * scale) - tokens
        slope = counts.T @ (importance * error) + RIDGE * drift
        return float((importance * error**2).sum() + RIDGE * (drift**2).sum()) / 2, slope * scale

    bounds = optimize.Bounds(0, 255 / UNIT / scale)
    best = optimize.minimize(loss, centre / scale, jac=True, bounds=bounds, options={"maxiter": ITERATIONS})
    weights = prior.copy()
    weights[used] = best.x * scale
    return weights


def fit(counts: sparse.csr_array, tokens: Vector) -> Vector:
    """The weights of the pairs, then of the shapes, in `UNIT`s."""
    importance = 0.1 / np.sqrt(tokens + 4) / np.sqrt(1 + tokens / 100)
    # A tokenizer merges what is common. So pairs of the same kinds and rarity first share one weight,
    # which a pair then leaves only as far as its own evidence goes. An unseen pair costs a whole token.
    texts = (counts[:, :PAIRS] > 0).sum(axis=0)
    rarity = np.ceil(np.log2(texts + 1) / 2).astype(int)
    pair = np.arange(PAIRS)
    group = np.concatenate([SHAPES + rarity * 64 + KIND_OF[pair % 256] * 8 + KIND_OF[pair // 256], np.arange(SHAPES)])
    member = sparse.csr_array((np.ones(len(group), np.float32), (np.arange(len(group)), group)))
    guess = np.where(np.arange(member.shape[1]) < SHAPES, 0.1, 0.5)
    prior = member @ solve(counts @ member, tokens, importance, guess)
    prior[:PAIRS][texts == 0] = 1
    return np.round(solve(counts, tokens, importance, prior) * UNIT)


def estimate(counts: sparse.csr_array, weights: Vector) -> Vector:
    return np.maximum((counts @ weights + UNIT // 2) // UNIT, 1)


def cross_validate(samples: list[Sample], counts: sparse.csr_array, tokens: Vector) -> Vector:
    """Estimates each sample with weights that saw nothing from its source."""
    folds = np.array([zlib.crc32(sample.source.encode()) % FOLDS for sample in samples])
    estimates = np.zeros(len(samples))
    for held in (folds == fold for fold in range(FOLDS)):
        estimates[held] = estimate(counts[held], fit(counts[~held], tokens[~held]))
    return estimates


def report(samples: list[Sample], estimates: Vector, tokens: Vector) -> None:
    classes = np.array([sample.label for sample in samples])
    sizes = np.array([len(sample.text.encode()) for sample in samples])
    bands = {"under 100 B": sizes < 100, "100 B to 1 KB": (sizes >= 100) & (sizes < LONG), "1 KB and up": sizes >= LONG}
    groups = {"all": sizes > 0} | bands | {name: (classes == name) & (sizes >= 100) for name in sorted(set(classes))}
    print(f"{'(classes: 100 B and up)':24}{'texts':>7}{'median':>8}{'p95':>8}{'lowest':>8}{'sum':>8}")
    for name, chosen in groups.items():
        if chosen.any():
            errors = estimates[chosen] / tokens[chosen] - 1
            median, p95 = np.quantile(abs(errors), [0.5, 0.95])
            total = estimates[chosen].sum() / tokens[chosen].sum() - 1
            print(f"{name:24}{chosen.sum():7}{median:8.1%}{p95:8.1%}{errors.min():+8.1%}{total:+8.1%}")


def source_code(weights: Vector) -> str:
    def rows(values: Vector, labels: list[str]) -> str:
        table = values.astype(int).reshape(len(labels), -1)
        return "".join(f"    /* {label} */ [{','.join(map(str, row))}],\n" for label, row in zip(labels, table, strict=True))

    byte_names = [f"'{chr(byte)}'" if 32 <= byte < 127 else f"x{byte:02X}" for byte in range(256)]
    return f"""\
//! Written by `scripts/fit_estimate.py`. Do not edit.

/// Weights are in this many parts of a token.
pub(super) const UNIT: u64 = {UNIT};

/// The kind of each byte, counted from 0 in this order:
/// {LEGEND}.
pub(super) static KINDS: [[u8; 32]; 8] = [
{rows(KIND_OF, byte_names[::32])}];

/// The weight of four kinds in a row: a line for the first two, a column for the last two.
pub(super) static SHAPES: [[u8; 64]; 64] = [
{rows(weights[PAIRS:], [first + second for first in KINDS for second in KINDS])}];

/// The weight of a byte (the line) after another (the column).
pub(super) static PAIRS: [[u8; 256]; 256] = [
{rows(weights[:PAIRS], byte_names)}];
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="+", help="fitted together, reported apart")
    parser.add_argument("--count", default="deepseek", help="the field that holds the exact count")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    files = {path: read_samples(path, args.count) for path in args.samples}
    samples = [sample for own in files.values() for sample in own]
    counts, tokens = features(samples), np.array([sample.tokens for sample in samples], float)
    estimates, start = cross_validate(samples, counts, tokens), 0
    for path, own in files.items():
        print(f"\n{path.name}, {FOLDS}-fold cross-validation by source")
        report(own, estimates[start : start + len(own)], tokens[start : start + len(own)])
        start += len(own)
    args.output.write_text(source_code(fit(counts, tokens)))


if __name__ == "__main__":
    main()

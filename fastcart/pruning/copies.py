"""Tell copies of a row from rows that are equal by chance.

A copy that is held out while its original is trained on rewards a tree for memorising. Yet where
few different rows are possible, equal rows are independent evidence, and new data will repeat
them too. So equal rows are copies only if they were unlikely to meet by chance.

A *pattern* is a distinct row of features, and a *run* is the rows with one pattern and one target.
"""

from collections.abc import Callable

import numpy as np

from .._types import Array, Bools, Floats, Ints
from ..data.foreign import Foreign
from ..data.table import Table
from ..tree.ragged import offsets, ranges
from .ordering import Ordering

#: Equal rows are copies if fewer other patterns than this were expected to match them.
UNLIKELY = 0.24
#: The frequencies of values are estimated from at most this many patterns.
SAMPLE_PATTERNS = 2**12
#: So few patterns, with on average at least so many rows each, may be all that there can be.
FEW_PATTERNS, MANY_ROWS = 128, 8
#: A designed experiment has at least one in this many of the combinations that its columns allow.
DESIGN_SPARSITY = 20
#: A column of numbers with more values than this, and than half the patterns, is a measurement.
FEW_LEVELS = 20
#: A class is noisy if more than this fraction of its runs share their pattern with another.
NOISY = 0.2
#: It takes this many runs of a class to show how often its rows were copied.
ENOUGH_RUNS = 20


def find_originals(table: Table, y: Array, ordering: Ordering) -> Bools:
    """Mark the rows, in their order, that are not copies of the row before."""
    rows, new_features, new_content, id_columns = ordering
    n_patterns = int(np.count_nonzero(new_features))
    if new_content.all():
        return np.ones(len(rows), bool)
    starts = np.flatnonzero(new_content).astype(np.int32)
    sizes = np.diff(starts, append=np.int32(len(rows)))
    is_new = new_features[starts]
    is_mixed = ~(is_new & np.append(is_new[1:], True))  # Its pattern has other targets too.
    repeated = np.flatnonzero(sizes > 1)

    # Copies agree on the target, so patterns with several targets prove that rows meet by
    # chance, and at least that often, however the columns depend on each other.
    mixed = np.count_nonzero(is_mixed & is_new) / n_patterns
    if n_patterns <= min(FEW_PATTERNS, len(rows) / MANY_ROWS) and (
        mixed >= UNLIKELY or _looks_designed(table, rows[new_features], id_columns)
    ):
        return np.ones(len(rows), bool)
    chance = _chance_of_features(table, rows[new_features], rows[starts[repeated]], id_columns)
    chance = chance.clip(mixed, 1)
    per_original: Ints = np.ones_like(repeated)
    # Without the id columns, a feature may be lacking that explains the target.
    if mixed and not id_columns:
        of_target, factor = _by_target(y[rows[starts], 0], sizes, is_mixed, n_patterns)
        chance, per_original = chance * of_target[repeated], factor[repeated]
        if mixed > NOISY / 2 and _looks_bootstrapped(np.add.reduceat(sizes, is_new.nonzero()[0])):
            per_original = np.maximum(per_original, 2)
    starts, sizes = starts[repeated], sizes[repeated]
    per_original = np.where(chance < UNLIKELY, sizes, np.minimum(per_original, sizes))

    # Each repeated run becomes as many whole lots of rows as it holds; the last takes the rest.
    is_original, counts = new_content.copy(), sizes // per_original
    steps = ranges(np.zeros_like(counts), counts) * np.repeat(per_original, counts)
    is_original[np.repeat(starts, counts) + steps] = True
    return is_original


def _looks_designed(table: Table, patterns: Ints, skipped: list[int]) -> bool:
    """Return whether no column is a measurement, and the patterns fill much of the room they have.

    The room is the number of combinations of values, with rare values counting for less. A column
    that follows from the earlier ones adds none.
    """
    n = len(patterns)
    columns = np.arange(len(table.schema)) if table.csr is None else table.csr[patterns].indices
    log_room, cells = 0.0, np.zeros(n, np.intp)
    for index in np.setdiff1d(columns, skipped).tolist():
        codes = np.unique(table.values(index, patterns), return_inverse=True)[1]
        counts = np.bincount(codes)
        if len(counts) > max(FEW_LEVELS, n / 2) and not table.schema.features[index].is_nominal:
            return False
        finer = np.unique(cells * n + codes, return_inverse=True)[1]
        if finer.max() > cells.max():
            log_room, cells = log_room - np.log(counts[codes] / n).mean(), finer
    return bool(log_room < np.log(DESIGN_SPARSITY * n))


def _chance_of_features(table: Table, patterns: Ints, rows: Ints, skipped: list[int]) -> Floats:
    """Return how many patterns would match each row if the columns were independent.

    Frequencies are counted among patterns, so that no amount of copying changes them.
    """
    n = len(patterns)
    sample = patterns[:: -(-n // SAMPLE_PATTERNS)]
    # Among many patterns, a number that only one of them has is a measurement, which would hardly
    # come up again. A category would.
    is_nominal = np.array([feature.is_nominal for feature in table.schema.features])
    alone = np.where(is_nominal, 1, min(1, (32 / n) ** 2)) / n
    is_used = np.ones(len(alone), bool)
    is_used[skipped] = False

    def log_frequency(counts: Ints, columns: Ints | int) -> Floats:
        return np.log(np.where(counts > 1, counts / len(sample), alone[columns])) * is_used[columns]

    if table.csr is not None:
        return n * np.exp(_sum_over_cells(table.csr, sample, rows, log_frequency))
    logs, undecided = np.full(len(rows), np.log(n)), np.arange(len(rows))
    for index in range(len(alone)):
        values = table.values(index, np.append(sample, rows[undecided]))
        logs[undecided] += log_frequency(_count(*np.split(values, [len(sample)])), index)
        undecided = undecided[logs[undecided] >= np.log(UNLIKELY)]
        if not len(undecided):
            break
    return np.exp(logs)


def _sum_over_cells(
    csr: Foreign, sample: Ints, rows: Ints, term: Callable[[Ints, Ints], Floats]
) -> Floats:
    """Sum, over the columns, a term of how often each row's value is in the sample."""
    cells, width = csr[np.append(sample, rows)], csr.shape[1]
    cells.eliminate_zeros()
    codes = np.unique(cells.data, return_inverse=True)[1]
    known, wanted = np.split(codes * width + cells.indices, [cells.indptr[len(sample)]])
    if_zero = term(len(sample) - np.bincount(known % width, minlength=width), np.arange(width))
    changes = term(_count(known, wanted), wanted % width) - if_zero[wanted % width]
    row = np.repeat(np.arange(len(rows)), np.diff(cells.indptr[len(sample) :]))
    return if_zero.sum() + np.bincount(row, changes, len(rows))


def _count(known: Array, wanted: Array) -> Ints:
    """Return how often each wanted value is among the known ones, where NaN equals NaN."""
    values, counts = np.unique(known, return_counts=True)
    first = values.searchsorted(wanted)
    return np.append(counts, 0)[first] * (values.searchsorted(wanted, "right") > first)


def _looks_bootstrapped(counts: Ints) -> bool:
    """Return whether the rows per pattern vary up to about twice as much as in a random sample.

    A bootstrap sample does that. Where some patterns are simply commoner, they vary far more.
    """
    # These are two estimates of the mean of a Poisson distribution whose zeros go unseen.
    by_pairs = (counts * (counts - 1.0)).sum() / counts.sum()
    by_rows = counts.mean() - np.mean(counts == 1)
    return bool(3 * np.sqrt(2 / len(counts)) < by_pairs - by_rows < 2)


def _by_target(y: Array, sizes: Ints, is_mixed: Bools, n_patterns: int) -> tuple[Floats, Ints]:
    """Return each run's chance of matching in its target, and how many rows each original became.

    Each distinct value of a regression target counts as a class.
    """
    _, classes, n_runs = np.unique(y, return_inverse=True, return_counts=True)
    span, is_known = int(sizes.max()) + 1, n_runs >= ENOUGH_RUNS
    ascending, first = np.sort(classes * span + sizes) % span, offsets(n_runs)[:-1]
    decile, quartile = (np.where(is_known, ascending[first + n_runs // k], 1) for k in (10, 4))
    is_noisy = np.where(is_known, np.bincount(classes, is_mixed) / n_runs, is_mixed.mean()) > NOISY

    # Agreeing on the target is no coincidence where the features settle it.
    fraction = n_runs / n_patterns
    chance = np.where(is_noisy, fraction, 1)[classes]
    if y.dtype.kind == "i":
        # Nor is it in a run far longer than others of its class: the pattern favours the class.
        # If another class has that pattern too, it is simply common, whatever its columns suggest.
        is_long = sizes > 4 * quartile[classes]
        chance[is_long] = np.where(is_mixed[is_long], np.inf, 1)
    # A class that many patterns lack should be a single row in many others. If it seldom is,
    # beside a class that nearly all patterns have, it was oversampled.
    is_oversampled = is_noisy & (decile > 1) & (fraction < 0.8) & (fraction.max() >= 0.8)
    divisor = np.gcd.reduceat(ascending, first)
    factor = np.where(divisor > 1, divisor, quartile)
    return chance, np.where(is_oversampled, factor, 1)[classes]

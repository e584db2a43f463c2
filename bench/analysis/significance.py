"""`stat_test` beside scipy, on seeded data with ties and NULLs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from binary import Dabble
from scipy import stats

SIZES = [14, 16, 40, 300, 5_000, 1_000_000]
SEEDS = 4
MOST_ERROR = 1e-6


def groups(x: Any, y: Any) -> list[Any]:
    return [values for _, values in y.groupby(x)]


# Each test's columns, and scipy's call on their complete rows.
TESTS: dict[str, tuple[str, str, Callable[[Any, Any], Any]]] = {
    "welch_t": ("pair", "b", lambda x, y: stats.ttest_ind(*groups(x, y), equal_var=False)),
    "mann_whitney": ("pair", "b", lambda x, y: stats.mannwhitneyu(*groups(x, y))),
    "anova": ("several", "b", lambda x, y: stats.f_oneway(*groups(x, y))),
    "chi_square": ("several", "flag", lambda x, y: stats.chi2_contingency(pd.crosstab(x, y), correction=False)),
    "fisher": ("pair", "flag", lambda x, y: stats.fisher_exact(pd.crosstab(x, y))),
    "paired_t": ("a", "b", stats.ttest_rel),
    "pearson": ("a", "b", stats.pearsonr),
    "spearman": ("a", "b", stats.spearmanr),
}


def cases(rows: int, seed: int) -> Any:
    """The effects shrink with the size, so that the p-values stay where their digits matter."""
    random = np.random.default_rng([rows, seed])
    effect = seed * 1.5 / np.sqrt(rows)
    place = np.arange(rows)
    a = random.normal(100, 15, rows)
    b = random.normal(100, 15, rows) + effect * (a - 100 + 15 * (place % 2))
    has_ties = seed % 2 == 1
    frame = pd.DataFrame(
        {
            "pair": np.array(["control", "treated"])[place % 2],
            "several": np.array(["north", "south", "east"])[place % 3],
            "flag": random.random(rows) < 0.4 + effect / 4 * (place % 2),
            "a": a.round(-1) if has_ties else a,
            "b": b.round(-1) if has_ties else b,
        }
    )
    return frame.assign(b=frame.b.mask(place % 13 == 5), pair=frame.pair.mask(place % 17 == 3))


def error(ours: float | None, theirs: float) -> float:
    if ours is None:
        return 0.0 if np.isinf(theirs) else 1.0
    return abs(ours - theirs) / max(abs(theirs), 1e-300) if ours != theirs else 0.0


def compare(dabble: Dabble) -> bool:
    worst = {test: [0.0, 0.0] for test in TESTS}
    for rows in SIZES:
        for seed in range(SEEDS):
            frame = cases(rows, seed)
            dabble.load(frame)
            for test, (x, y, peer) in TESTS.items():
                complete = frame[[x, y]].dropna()
                theirs = peer(complete[x], complete[y])
                ours = dabble.tool("stat_test", sql="FROM cases", test=test, x=x, y=y)
                errors = [error(ours["statistic"], theirs.statistic), error(ours["p_value"], theirs.pvalue)]
                worst[test] = [max(pair) for pair in zip(worst[test], errors, strict=True)]
    print(f"| largest relative difference from scipy, on {len(SIZES) * SEEDS} samples | statistic | p-value |")
    print("|---|--:|--:|")
    for test, (statistic, p_value) in worst.items():
        print(f"| {test} | {statistic:.0e} | {p_value:.0e} |")
    return all(max(errors) <= MOST_ERROR for errors in worst.values())

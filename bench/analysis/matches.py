"""`match_rows` beside scikit-learn's TF-IDF on character trigrams, whose threshold is picked with the right answers."""

from typing import Any

import numpy as np
import pandas as pd
import records
from binary import Dabble
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

# The target is on the first three.
KINDS = [records.people, records.products, records.titles, records.companies, records.films, records.names]
SMALL, LARGE = 5_000, 100_000
# The public list of films has no more.
MOST_FILMS = 50_000
# Not one that the method was tuned on.
SEED = 100
LEAST_F1 = 0.9
MOST_SECONDS = 30.0
MOST_GROWTH = 13.0


def pairwise(things: Any, clusters: Any) -> tuple[float, float, float]:
    """F1, precision and recall."""
    frame = pd.DataFrame({"thing": np.asarray(things), "cluster": np.asarray(clusters)})
    sizes = (frame.groupby(by).size() for by in (["thing", "cluster"], ["cluster"], ["thing"]))
    right, found, true = (float((size * (size - 1) / 2).sum()) for size in sizes)
    return 2 * right / (found + true), right / max(found, 1), right / true


def matched(dabble: Dabble, frame: Any) -> tuple[float, str, float]:
    """The F1, the same with its parts in words, and the seconds."""
    dabble.load(frame.drop(columns="thing"))
    seconds, _ = dabble.timed("match_rows", table="cases", key="id", save_as="same")
    f1, precision, recall = pairwise(frame.thing, dabble.rows("FROM same ORDER BY id").cluster)
    return f1, f"{f1:.3f} ({precision:.2f}, {recall:.2f})", seconds


def trigram_f1(frame: Any) -> float:
    text = frame.drop(columns=["id", "thing"]).fillna("").agg(" ".join, axis=1)
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(text)
    likeness = vectors @ vectors.T
    clusterings = (connected_components(likeness > least)[1] for least in np.arange(0.4, 1, 0.025))
    return max(pairwise(frame.thing, clusters)[0] for clusters in clusterings)


def compare(dabble: Dabble) -> bool:
    print(f"| pairwise F1 (precision, recall) | {SMALL:,} rows | TF-IDF there | {LARGE:,} rows | time |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for kind in KINDS:
        small = records.table(kind, SMALL, SEED)
        small_f1, on_small, _ = matched(dabble, small)
        rows = MOST_FILMS if kind is records.films else LARGE
        large_f1, on_large, seconds = matched(dabble, records.table(kind, rows, SEED))
        name = kind.__name__ + ("" if rows == LARGE else f", up to {rows:,} rows")
        print(f"| {name} | {on_small} | {trigram_f1(small):.3f} | {on_large} | {seconds:.1f} s |", flush=True)
        met &= seconds < MOST_SECONDS and (kind not in KINDS[:3] or min(small_f1, large_f1) >= LEAST_F1)
    _, _, before = matched(dabble, records.table(records.people, LARGE, SEED))
    _, on_huge, after = matched(dabble, records.table(records.people, 10 * LARGE, SEED))
    print(f"\n{10 * LARGE:,} people: {on_huge} in {after:.1f} s, {after / before:.1f} times as long as {LARGE:,}.")
    return met and after <= MOST_GROWTH * before

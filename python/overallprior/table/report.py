"""A posterior as text, as plain values, and as a frame."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._limits import require_memory
from ..counts import Counts
from ..distributions import Distribution, Summary, summarise

if TYPE_CHECKING:
    import pandas as pd

    from .posterior import Posterior

UNLISTED = "(unlisted)"


def number(value: float) -> str:
    """A count, in full while that is readable."""
    return f"{value:,}" if value < 1e15 else f"{value:.4g}"


def sizes(counts: Counts) -> str:
    return f"n = {counts.n:,} in {counts.seen:,} of m = {number(counts.m)} cells"


def _prior_line(post: "Posterior") -> str:
    line = f"Prior: {post.prior}"
    if post._requested.name != "auto" or (log_factor := post.log_bayes_factor) is None:
        return line
    factor = f"{math.exp(log_factor):.3g}" if abs(log_factor) < 14 else None
    shown = factor or f"10^{log_factor / math.log(10):,.0f}"
    side = "above" if post.prior == "heavy-tailed" else "not above"
    return f"{line}, since the Bayes factor for heavy tails, {shown}, is {side} 10"


def _main_quantities(post: "Posterior") -> dict[str, Distribution | None]:
    return {
        "unseen_mass": post.unseen_mass,
        "entropy": post.entropy(),
        "strength": post.strength,
        "concentration": post.concentration,
        "discount": post.discount,
    }


def _telling_counts(counts: Counts) -> list[int]:
    """The largest count, the least, and 0 where one empty cell has a probability."""
    ends = counts.distinct[[-1, 0]].tolist() if counts.seen else []
    return list(dict.fromkeys(ends + [0] * (counts.seen < counts.m < math.inf)))


def summary(post: "Posterior", confidence: float) -> Summary:
    unseen, entropy, strength, concentration, discount = _main_quantities(post).values()
    quantities = {"unseen mass": unseen, "entropy (nats)": entropy}
    for x in _telling_counts(post.counts):
        times = "once" if x == 1 else f"{x:,} times"
        quantities[f"a cell seen {times}" if x else "an empty cell"] = post.given_count(x)
    quantities["strength w" if discount else "strength v"] = strength
    quantities |= {"concentration a": concentration, "discount d": discount}
    present = {name: law for name, law in quantities.items() if law is not None}
    title = f"Table: {sizes(post.counts)}\n{_prior_line(post)}\n"
    title += f"Check: {post.check().verdict}\n"
    return summarise(present, confidence, title=title)


def facts(post: "Posterior", confidence: float) -> dict[str, Any]:
    def described(law: Distribution) -> dict[str, Any]:
        return {
            "mean": law.mean(),
            "std": law.std(),
            "median": law.median(),
            "interval": list(law.interval(confidence)),
        }

    counts = post.counts
    return {
        "m": counts.m,
        "n": counts.n,
        "seen": counts.seen,
        "prior": post.prior,
        "log_bayes_factor": post.log_bayes_factor,
        "alarm": post.check().alarm,
        "confidence": confidence,
        **{name: law and described(law) for name, law in _main_quantities(post).items()},
    }


def cell_frame(post: "Posterior", confidence: float | None) -> "pd.DataFrame":
    import pandas as pd

    def columns_of(law: Distribution) -> list[Any]:
        return [law.mean(), law.std(), *(() if confidence is None else law.interval(confidence))]

    counts = post.counts
    cells: Any
    if counts.has_keys:
        # Seven columns, the labels as Python objects, and the work space.
        require_memory(160 * counts.seen, f"a frame of {counts.seen:,} seen cells")
        index, listed = counts.listed()
        cells = np.ones(len(listed), np.int64)
    else:
        index, listed, cells = None, counts.distinct.copy(), counts.multiplicities.copy()
    unlisted = counts.m - int(cells.sum())
    if unlisted:
        listed = np.append(listed, 0)
        cells = np.append(cells, unlisted if unlisted < 2**63 else float(unlisted))
        index = None if index is None else _with_last_label(index)

    # Cells with one count share one law.
    infinite = counts.m == math.inf
    has_empty = counts.seen < counts.m
    values = np.array(columns_of(post.given_count(counts.distinct)))
    empty = columns_of(post.given_count(0)) if has_empty and not infinite else [0] * len(values)
    values = np.column_stack([empty, values])[:, np.searchsorted(counts.distinct, listed, "right")]
    if infinite:
        values[:, -1] = columns_of(post.unseen_mass)
    named = dict(zip(("mean", "std", "lower", "upper"), values, strict=False))
    return pd.DataFrame({"count": listed, "cells": cells, **named}, index=index, copy=False)


def _with_last_label(index: "pd.Index[Any]") -> "pd.Index[Any]":
    """The index, followed by a label for the unlisted cells that none of the others has."""
    import pandas as pd

    if isinstance(index, pd.MultiIndex):
        label = _unused(index.levels)
        levels: Any = [level.astype(object).insert(len(level), label) for level in index.levels]
        pairs = zip(index.codes, index.levels, strict=True)
        codes: Any = [np.append(places, np.int64(len(level))) for places, level in pairs]
        return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)
    labels = index if pd.api.types.is_string_dtype(index.dtype) else index.astype(object)
    return labels.insert(len(labels), _unused([index]))


def _unused(label_sets: Any) -> str:
    label = UNLISTED
    while any(labels.dtype.kind in "OUT" and (labels == label).any() for labels in label_sets):
        label = f"({label})"
    return label

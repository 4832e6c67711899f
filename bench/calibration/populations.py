"""Populations: simulated laws, standard-library text, and full tables read from files."""

import argparse
import difflib
import inspect
import re
import tarfile
import typing
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pandas as pd

import overallprior as op


@dataclass(frozen=True)
class Population:
    """The probabilities of the cells that can occur, and the m that a user would give."""

    name: str
    probabilities: np.ndarray
    m: float

    @classmethod
    def of(cls, name, weights, m=None):
        weights = np.asarray(weights, dtype=float).ravel()
        return cls(name, weights[weights > 0] / weights.sum(), m or weights.size)

    @property
    def sizes(self):
        """Three sparse sample sizes, by the number S of cells that can occur (30,000 at most)."""
        cells = min(len(self.probabilities), 30_000)
        return {name: max(cells // part, 2) for name, part in (("S/10", 10), ("S/3", 3), ("S", 1))}


def simulated():
    rng = np.random.default_rng(0)
    zipf = [
        Population.of(f"Zipf {exponent}, m={m:.0e}", np.arange(1.0, cells + 1) ** -exponent, m)
        for exponent, cells, m in (
            (0.8, 10**4, 10**4),
            (1.0, 10**4, 10**4),
            (1.0, 10**5, 10**8),
            (1.3, 10**4, 10**6),
        )
    ]
    return zipf + [Population.of(f"Dirichlet {a}", rng.gamma(a, size=10**4)) for a in (0.05, 1)]


def standard_library():
    prose = " ".join(text for _, text in sorted(topics.items()))
    source = " ".join(
        inspect.getsource(module) for module in (argparse, difflib, inspect, tarfile, typing)
    )
    return [*_words("Python help", prose), *_words("Python source", source)]


def _words(name, text):
    words = re.findall(r"[a-z]+(?:['’][a-z]+)*", text.lower())
    vocabulary = len(set(words))
    return [
        Population.of(f"{name}, words", list(Counter(words).values())),
        Population.of(f"{name}, pairs", list(Counter(pairwise(words)).values()), vocabulary**2),
    ]


def _book(path):
    text = path.read_text("utf-8")
    return _words("Alice", text[text.index("***\n") : text.index("*** END")])


def _butterflies(path):
    # The last class, "25 or more", is censored.
    counts, species = np.loadtxt(path, skiprows=1, dtype=int)[:-1].T
    return [Population.of("Butterflies", np.repeat(counts, species))]


def _mushrooms(path):
    records = pd.read_csv(path, header=None)
    tables = {"6 columns": records[[1, 2, 3, 5, 9, 22]], "23 columns": records}
    return [
        Population.of(f"Mushrooms, {name}", table.value_counts(), int(table.nunique().prod()))
        for name, table in tables.items()
    ]


def _soils(path):
    table = pd.read_csv(path, sep="\t", skiprows=1, index_col=0).to_numpy()
    return [Population.of("Soils, taxa", table.sum(axis=1)), Population.of("Soils, table", table)]


def _nuclei(path):
    from scipy.io import mmread

    table = mmread(path / "matrix.mtx.gz").toarray()
    return [
        Population.of("Nuclei, genes", table.sum(axis=1)),
        Population.of("Nuclei, table", table),
    ]


# The public data sets of docs/calibration.md.
PUBLIC = {
    "88soils_otu_table.tsv.gz": _soils,
    "FisherButterfly.txt.gz": _butterflies,
    "agaricus-lepiota.data": _mushrooms,
    "alice_11-0.txt": _book,
    "mouse_nuclei_10x": _nuclei,
}


def from_file(path: Path, m=None):
    """The populations in a public data set, or else the one table that `read_counts` finds."""
    if path.name in PUBLIC:
        return PUBLIC[path.name](path)
    counts = op.read_counts(path, m=m)
    return [Population.of(path.name, np.repeat(counts.distinct, counts.multiplicities), counts.m)]

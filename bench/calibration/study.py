"""Samples from a population, and each method's scores on them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import digamma

import overallprior as op
from overallprior.slow.table import entropy_moments
from overallprior.table.entropy import Entropy

from . import peers

PRIORS = ("auto", "hierarchical", "laplace", "jeffreys", "perks")
LEVEL = 0.95


@dataclass(frozen=True)
class Sample:
    """The seen cells' counts and true probabilities, largest count first, and the truth beyond."""

    counts: np.ndarray
    probabilities: np.ndarray
    m: float
    unseen_mass: float
    entropy: float

    @classmethod
    def draw(cls, probabilities, n, m, rng):
        counts = rng.multinomial(n, probabilities)
        seen = rng.permutation(np.flatnonzero(counts))  # so that ties do not follow the truth
        seen = seen[np.argsort(-counts[seen], kind="stable")]
        entropy = -probabilities @ np.log(probabilities)
        return cls(counts[seen], probabilities[seen], m, probabilities[counts == 0].sum(), entropy)

    def log_loss(self, seen, unseen):
        """The expected log loss of the next observation, less that of the true probabilities.

        At m=inf all empty cells count as one outcome.
        """
        loss = -self.probabilities @ np.log(seen)
        if self.unseen_mass == 0:
            return loss - self.entropy
        if self.m == math.inf:
            truth = np.append(self.probabilities, self.unseen_mass)
            return loss - self.unseen_mass * math.log(unseen) + truth @ np.log(truth)
        each = unseen / (self.m - len(seen))
        return loss - self.unseen_mass * math.log(each) - self.entropy


def interval_scores(name, truth, mean, lower, upper, unit=1.0):
    miss = np.maximum(np.maximum(lower - truth, truth - upper), 0)
    return {
        f"{name} error": np.mean(abs(mean - truth) / unit),
        f"{name} coverage": np.mean(miss == 0),
        f"{name} width": np.mean((upper - lower) / unit),
        f"{name} score": np.mean((upper - lower + 2 / (1 - LEVEL) * miss) / unit),
    }


def law_scores(name, truth, law, unit=1.0):
    return interval_scores(name, truth, law.mean(), *law.interval(LEVEL), unit)


def posterior_scores(sample, post):
    top = sample.probabilities[:10]
    distinct, places = np.unique(sample.counts, return_inverse=True)
    means = post.given_count(distinct).mean()[places]
    return {
        "log loss": sample.log_loss(means, post.unseen_mass.mean()),
        **law_scores("unseen", sample.unseen_mass, post.unseen_mass),
        **law_scores("top", top, post.given_count(sample.counts[:10]), unit=top),
        **law_scores("entropy", sample.entropy, post.entropy()),
        "heavy": float(post.prior == "heavy-tailed"),
        "alarm": float(post.check().alarm),
    }


def peer_scores(sample):
    x, places, cells = np.unique(sample.counts, return_inverse=True, return_counts=True)
    seen, unseen = peers.simple_good_turing(x, cells, sample.m)
    top = sample.probabilities[:10]
    mean, std = peers.nsb(x, cells, sample.m)
    return {
        "Good-Turing": {
            "log loss": sample.log_loss(seen[places], unseen),
            "unseen error": abs(unseen - sample.unseen_mass),
            "top error": np.mean(abs(seen[places[:10]] / top - 1)),
        },
        "Chao-Shen": {"entropy error": abs(peers.chao_shen(x, cells) - sample.entropy)},
        "NSB": law_scores("entropy", sample.entropy, Entropy(mean, std**2, sample.m)),
    }


def treatment_scores(sample, post):
    """The entropy under `auto`, had it spread the unseen mass of heavy tails in other ways."""
    if post.prior != "heavy-tailed":
        scores = law_scores("entropy", sample.entropy, post.entropy())
        return dict.fromkeys(TREATMENTS, scores)
    counts, parts = post.counts, post._mixture.components
    gap, unseen = parts.shift, parts.unseen
    excess = np.minimum(digamma(1) - digamma(gap), 100)  # of a Pitman-Yor tail's entropy
    scores = {}
    for name, rule in TREATMENTS.items():
        spreads = [(chance, unseen * np.exp(share * excess)) for chance, share in rule]
        means, variances = entropy_moments(
            counts.distinct - 1.0,
            counts.multiplicities,
            gap,
            unseen,
            spreads,
            counts.m - counts.seen,
        )
        mean = parts.weight @ means
        law = Entropy(mean, parts.weight @ (variances + (means - mean) ** 2), counts.m)
        scores[name] = law_scores("entropy", sample.entropy, law)
    return scores


# Pairs of a probability and the share of that excess granted; the last rule is uniform on [0, 1].
TREATMENTS = {
    "auto, Dirichlet tail": [(1, 0)],
    "auto, Pitman-Yor tail": [(1, 1)],
    "auto, uniform between": [(5 / 18, 0.1127), (8 / 18, 0.5), (5 / 18, 0.8873)],
}


def run(populations, repeats, rng, priors=PRIORS, others=True):
    """A frame with a row for each population, sample size, repeat and method."""
    rows = []
    for population in populations:
        m, probabilities = population.m, population.probabilities
        for size, n in [*population.sizes.items()] * repeats:
            sample = Sample.draw(probabilities, n, m, rng)
            fits = {
                prior: op.fit(sample.counts, m=m, prior=prior)
                for prior in priors
                if m < math.inf or prior not in ("laplace", "jeffreys")
            }
            scores = {prior: posterior_scores(sample, post) for prior, post in fits.items()}
            if others:
                scores |= peer_scores(sample) | treatment_scores(sample, fits["auto"])
            setting = {"population": population.name, "size": size, "n": n, "log m": math.log(m)}
            rows += [{**setting, "method": name, **values} for name, values in scores.items()]
    frame = pd.DataFrame(rows)
    return frame.assign(**{"entropy width/log m": frame["entropy width"] / frame["log m"]})

"""Tables drawn from the models themselves, on which a right posterior is exactly calibrated."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

import overallprior as op

from .study import law_scores


def dirichlet_tables(m, n, count, rng):
    """Yield a from its reference prior, log probabilities given a, and counts given those."""
    for a in op.reference_prior(m, n).rvs(count, rng):
        logs = log_softmax(np.log(rng.gamma(a + 1, size=m)) - rng.exponential(size=m) / a)
        yield a, logs, rng.multinomial(n, np.exp(logs))


def pitman_yor_counts(d, w, n, rng):
    """The seen cells' counts, by breaking the stick until no observation is left."""
    counts = []
    while n > 0:
        counts.append(1 + rng.binomial(n - 1, rng.beta(1 - d, w + len(counts) * d)))
        n -= counts[-1]
    return np.array(counts)


def run(shapes, count, rng):
    """Scores of `auto` on `count` Dirichlet tables of each shape (m, n)."""
    rows = []
    for m, n in shapes:
        for _, logs, counts in dirichlet_tables(m, n, count, rng):
            post, truth = op.fit(counts), np.exp(logs)
            top = np.argsort(-counts, kind="stable")[: min(10, post.counts.seen)]
            row = {"m": m, "n": n, "heavy": post.prior != "hierarchical"}
            row |= {"alarm": post.check().alarm}
            row |= law_scores("top", truth[top], post.given_count(counts[top]))
            row |= law_scores("entropy", -truth @ logs, post.entropy())
            if not counts.all():
                # In logs: with a small a the unseen mass underflows.
                lower, upper = post.unseen_mass.log_ppf([0.025, 0.975])
                row["unseen coverage"] = float(lower <= logsumexp(logs[counts == 0]) <= upper)
            rows.append(row)
    return pd.DataFrame(rows)

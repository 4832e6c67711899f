"""Fit the pairs of consecutive words in Python's own help topics."""

import re
from itertools import pairwise
from pydoc_data.topics import topics

import overallprior as op

# Topics quote one another, so each paragraph is taken once.
paragraphs = dict.fromkeys(
    " ".join(part.split()) for part in "\n\n".join(topics.values()).split("\n\n")
)
words = re.findall(r"[a-z]+", " ".join(paragraphs).lower())
pairs = op.Counts.from_observations(pairwise(words), m=len(set(words)) ** 2)
print(op.fit(pairs).summary())

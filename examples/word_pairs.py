"""Fit the pairs of consecutive words in Python's own help topics."""

import re
from itertools import pairwise
from pydoc_data.topics import topics

import overallprior as op

words = re.findall(r"[a-z]+", " ".join(topics.values()).lower())
pairs = op.Counts.from_observations(pairwise(words), m=len(set(words)) ** 2)
print(op.fit(pairs).summary())

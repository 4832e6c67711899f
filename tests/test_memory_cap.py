"""Requests that cannot fit are refused at once, even where memory is scarce."""

import os
import subprocess
import sys

PROGRAM = """
import resource, overallprior as op
post = op.fit({"a": 3, "b": 1}, m=10**12)
many = op.fit(op.Counts.from_frequencies({1: 10**11, 2: 10**10}, m=10**18))
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
for request in (
    lambda: op.tails(1.0, 10, 10**12),
    lambda: op.tails(1.0, 10, 10**9),
    lambda: post.sample(1),
    lambda: post.sample(10**9, cells="seen"),
    lambda: many.sample(1, cells="seen"),
):
    try:
        request()
    except ValueError as error:
        print(error)
print(post.sample(5, cells="seen").shape)
"""


def test_requests_under_a_memory_cap():
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, env=environment)
    *refusals, shape = output.splitlines()
    assert [line for line in refusals if "would need" in line] == refusals
    assert (len(refusals), shape) == (5, "(5, 3)")

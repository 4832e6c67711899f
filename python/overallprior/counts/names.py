"""What the name of a column says about its content."""

import re
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile


def _matching(pattern: str) -> Callable[[Hashable], bool]:
    return lambda name: bool(re.fullmatch(pattern, str(name).strip()))


FEW_COLUMNS = 6

_COUNTS = r"(.*[ _])?(counts?|n|freq(uency)?|len|abundance|reads|total|occurrences)"
_LABELS = (
    r"#.*|(.*[ _.-])?(id|name|label|key|index|word|token|term|item|value|category|class|type"
    r"|species|taxon|otu|gene|feature|sample|site|document|doc|observation|obs)s?"
)

names_counts = _matching(f"(?i){_COUNTS}")
may_name_counts = _matching(f"(?i){_COUNTS}|value|weight|size")
names_labels = _matching(f"(?i){_LABELS}")
_IDENTIFIERS = r"(?i:(.*[ _.-]|gene|sample|otu|doc|tax|cell|user)?id|entrez|zip|year)|.*[a-z]I[Dd]"
_names_identifiers = _matching(_IDENTIFIERS)
may_name_identifiers = _matching(
    f"{_IDENTIFIERS}|(?i:month|week|day|plot|station|quadrat|transect|replicate|subject|patient"
    "|row|col(umn)?|pos(ition)?)"
)
names_taxonomy = _matching(r"(?i)taxonomy|(consensus ?)?lineage")

_names_abundance = _matching(r"(?i)counts?|abundance|freq(uency)?|occurrences|times([ _]seen)?")
_names_cells = _matching(r"(?i)cells|counts?|freq(uency)?|n|(n|num|number)[ _].*")


def is_tally(names: Sequence[Hashable]) -> bool:
    """Whether the last column is named as value_counts, group_by and R's table name their counts.

    The others are then labels, even if they are numbers. Among many columns, which may be words or
    letters, only "count" is taken so.
    """
    if len(names) < 2:
        return False
    usual = ("Count", "counts", "n", "len", "size", "freq", "Freq", "frequency")
    alone = len(names) <= FEW_COLUMNS and not any(map(names_counts, names[:-1]))
    return names[-1] == "count" or (alone and names[-1] in usual)


def leading_identifiers(names: Sequence[Hashable], labelled: bool = False) -> int:
    """Return how many of the first columns are named as labels, even if they hold numbers.

    That is two of "site, year, wren, owl", but none of "north site, south site". If `labelled`,
    the first is known to hold labels.
    """
    one_of_a_kind = str(names[0]).isalpha() or not names_labels(names[-1])
    labels = names_labels(names[0]) and one_of_a_kind
    if not (labelled or labels or may_name_identifiers(names[0])):
        return 0
    return 1 + len(list(takewhile(_names_identifiers, names[1:-1])))


def name_frequencies(first: Hashable, second: Hashable) -> bool:
    """Whether two names are those of a count and of the cells holding it, as j and n_j are."""
    subscripted = re.fullmatch(rf"[nfNF]_?\(?{re.escape(str(first))}\)?", str(second))
    return bool(subscripted) or (_names_abundance(first) and _names_cells(second))

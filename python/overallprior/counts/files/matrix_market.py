"""Matrix Market files, and the folders of them that 10x Genomics' Cell Ranger writes."""

import io
from pathlib import Path
from typing import IO, Any

from ..._limits import require_memory
from ..axis import Axis
from ..parsed import Parsed, parse_array
from ..sparse import is_sparse, parse_sparse
from .streams import decompressed, line_blocks

BANNER = b"%%matrixmarket"


def read_matrix(content: IO[bytes]) -> Any:
    from scipy.io import mminfo, mmread

    banner, text = content.readline(), content.read()
    # Read as integers, "1.5" and "1e3" would both be cut to 1.
    text = banner.lower().replace(BANNER, b"%%MatrixMarket").replace(b"integer", b"real") + text
    entries = mminfo(io.BytesIO(text))[2]
    require_memory(16 * entries, f"a matrix of {entries:,} entries")
    return mmread(io.BytesIO(text.rstrip() + b"\n"), spmatrix=False)


def parse_matrix(matrix: Any, axes: tuple[Axis, Axis] | None = None) -> Parsed:
    try:
        return parse_sparse(matrix, axes) if is_sparse(matrix) else parse_array(matrix, axes)
    except ValueError as error:
        raise ValueError(f"{error} (rows and columns are counted from 0)") from None


def parse_folder(folder: Path, encoding: str) -> Parsed:
    """Read a matrix of features by barcodes. Features that share a name stay apart."""
    path = _only(folder, "matrix.mtx")
    with path.open("rb") as stream, decompressed(stream, path.stat().st_size) as content:
        matrix = read_matrix(content)
    features = _labels(_only(folder, "features.tsv", "genes.tsv"), encoding, matrix.shape[0])
    barcodes = _labels(_only(folder, "barcodes.tsv"), encoding, matrix.shape[1])
    names = [fields[min(len(fields) - 1, 1)] for fields in features]  # after the identifier
    rows = Axis(len(names), names, "feature")
    return parse_matrix(matrix, (rows, Axis(len(barcodes), [f[0] for f in barcodes], "barcode")))


def _only(folder: Path, *endings: str) -> Path:
    for ending in (end + suffix for end in endings for suffix in ("", ".gz")):
        found = [path for path in folder.glob(f"*{ending}") if not path.name.startswith(".")]
        if len(found) > 1:
            raise ValueError(f"the folder has {len(found)} files that end in {ending}")
        if found:
            return found[0]
    raise ValueError(f"a folder must hold a 10x matrix, but this one has no {endings[0]}[.gz]")


def _labels(path: Path, encoding: str, expected: int) -> list[list[str]]:
    with path.open("rb") as stream, decompressed(stream, None) as content:
        lines = b"".join(line_blocks(content, encoding)).decode().split("\n")
    rows = [line.split("\t") for line in lines if line.strip()]
    if len(rows) != expected:
        raise ValueError(f"{path.name} has {len(rows):,} lines, where the matrix has {expected:,}")
    return rows

"""The command line's grammar and help."""

import argparse
import math
from decimal import Decimal, InvalidOperation
from typing import NoReturn

from .. import __version__
from .output import printable

_FIT_DESCRIPTION = """\
Fit a table of counts and report its unseen mass, entropy and prior strength.

FILE is delimited text, Parquet, Matrix Market or a 10x folder; it may be gzipped,
and - is standard input. The separator, header and layout are recognised. Where a
file is ambiguous, the error names the option that settles it."""

_FIT_EXAMPLES = """\
examples:
  overallprior fit words.csv --cells inf             label,count; vocabulary unknown
  overallprior fit words.csv --cells 50000 --output cells.csv --plot fit.png
  overallprior fit otu_table.tsv.gz --each column    a fit for each sample
  overallprior fit survey.csv --columns age,region --cells listed
  cut -f3 log.tsv | overallprior fit - --layout records --cells inf --json"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def _cell_count(text: str) -> int | float | str:
    if text == "listed":
        return text
    try:
        number = Decimal(text)  # exact, where a float would round a long integer
        if number == math.inf:
            return math.inf
        if 2 <= number <= 10**300 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a whole number from 2 to 1e300, inf or listed"
    )


def _prior(text: str) -> str | float:
    from ..table.priors import parse_prior

    prior: str | float
    try:
        prior = float(text)
    except ValueError:
        prior = text
    try:
        parse_prior(prior)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return prior


def _confidence(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a probability such as 0.95")


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}.get(text, text)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="overallprior",
        description="Objective Bayesian inference on large sparse count tables.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{fit,validate}")

    fit = commands.add_parser(
        "fit",
        help="fit a file of counts",
        usage="%(prog)s FILE [--cells M] [--prior NAME] [--each row|column] [options]",
        description=_FIT_DESCRIPTION,
        epilog=_FIT_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    fit.add_argument("file", metavar="FILE", help="a file, a 10x folder, or - for standard input")
    _add_model_options(fit)
    _add_output_options(fit)
    _add_reading_options(fit)

    summary = "check the fast kernels against the printed formulas in high precision"
    validate = commands.add_parser("validate", help=summary, description=f"{summary.capitalize()}.")
    add = validate.add_argument
    add("--cases", type=int, default=200, metavar="N", help="random cases a kernel (default 200)")
    add("--seed", type=int, default=0, metavar="N", help="seed of the cases (default 0)")
    return parser


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--cells",
        type=_cell_count,
        metavar="M",
        help="the number of possible cells, empty ones included; inf for unknown and large; listed "
        "for just those in the file. A matrix knows its own",
    )
    group.add_argument(
        "--prior",
        type=_prior,
        default="auto",
        metavar="NAME",
        help="auto (the default), hierarchical, approximate, heavy-tailed, reference-distance, "
        "posterior-mode, max-likelihood, perks, jeffreys, laplace, or a concentration a",
    )
    add = group.add_mutually_exclusive_group().add_argument
    lines = ("row", "column")
    add("--each", choices=lines, help="fit each row, or each column, of a matrix as its own table")
    add("--margin", choices=lines, help="fit a matrix's row totals, or its column totals")
    group.add_argument("--shared", action="store_true", help="with --each, learn one prior for all")


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object in place of the report")
    add("--output", metavar="CELLS.csv", help="write a line for each cell; with --each, each table")
    add("--plot", metavar="FIG.png", help="draw the fit, as PNG, PDF or SVG; needs Matplotlib")
    add("--confidence", type=_confidence, default=0.95, metavar="P", help="of intervals (0.95)")
    add("--intervals", action="store_true", help="with --each, add intervals, which takes longer")


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    switch = argparse.BooleanOptionalAction
    add(
        "--layout",
        choices=("counts", "matrix", "records", "frequencies"),
        help="labels then a count; a matrix; one observation a line; or a count then the number "
        "of cells that hold it",
    )
    add(
        "--columns",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="the columns to read, in this order, by name or by number from 0",
    )
    add("--header", action=switch, help="whether the first line names the columns")
    add("--row-labels", action=switch, help="whether a matrix's first column labels its rows")
    add("--sep", type=_separator, metavar="S", help="the separator: a sign, tab, space or none")
    add("--skip", type=int, metavar="N", help="the number of lines above the table")
    add("--encoding", default="utf-8", metavar="NAME", help="of the text (default utf-8)")
    add("--thousands", metavar="S", help="the sign that groups digits, as the comma does in 1,234")
    add("--missing", metavar="LABEL", help="count a record's empty fields under this label")

"""The cells of doc/internals/benchmarks.md's tables, and putting rows into a Markdown page."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

MIB = 1 << 20
NOT_MEASURED = "-"


def shown(value: float | None, digits: int = 0) -> str:
    return NOT_MEASURED if value is None else f"{value:,.{digits}f}"


def judged(value: float, target: float, digits: int = 0) -> str:
    return shown(value, digits) + (" **miss**" if value > target else "")


def ratio(ours: float | None, theirs: float | None, target: float) -> str:
    if ours is None or theirs is None:
        return NOT_MEASURED
    return judged(ours / theirs, target, 3 if target <= 0.1 else 2)


def beside(ours: float, theirs: float, target: float, digits: int = 2) -> str:
    return f"{shown(ours, digits)} / {shown(theirs, digits)} = {ratio(ours, theirs, target)}"


def line_of(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def with_row(page: str, title: str, cells: dict[str, str]) -> str:
    """The page, with the row in the first table under that title.

    The row replaces one with the same first cell. A table with other columns is replaced whole.
    """
    heading = f"### {title}\n"
    if heading not in page:
        page += f"\n{heading}\n"
    before, section = page.split(heading, 1)
    prose, table, after = re.fullmatch(
        r"((?:[^|#\n].*\n|\n)*)((?:\|.*\n)*)((?s:.*))", section
    ).groups()
    head = line_of(cells) + "|---|" + "--:|" * (len(cells) - 1) + "\n"
    old_rows = table.splitlines(keepends=True)[2:] if table.startswith(head) else []
    rows = {row.split("|")[1]: row for row in [*old_rows, line_of(cells.values())]}
    return before + heading + prose + head + "".join(rows.values()) + after


class Results:
    """The tables of one run. Each row also goes into `file` at once, in case the run is cut off."""

    def __init__(self, file: Path):
        self.file = file
        self.text = ""
        file.touch()

    def add(self, title: str, cells: dict[str, str]) -> None:
        self.text = with_row(self.text, title, cells)
        page = with_row(self.file.read_text(), title, cells)
        draft = self.file.with_name(self.file.name + ".new")
        draft.write_text(page)
        draft.replace(self.file)


def add_results_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("bench-results.md"),
        help="the page whose tables get the rows, such as doc/internals/benchmarks.md",
    )

"""The report of a load: how it interpreted its input, and what it stored."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from pgrec.common.movie_resolution import MatchKind
from pgrec.common.scale import Scale
from pgrec.common.text import format_count, format_quoted_list

if TYPE_CHECKING:
    import pandas as pd

MAX_LISTED_ITEMS = 30
MAX_LISTED_MATCHES = 200
_OPTIONAL_TABLES = ("watches", "dismissals")  # printed only if the load had any such rows


class Counts(NamedTuple):
    """The number of rows of one table that a load added, changed and left unchanged."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0


class MovieMatch(NamedTuple):
    """A movie of the source, and the stored movie that a public id or its title identified."""

    source_label: str
    movie_id: int
    label: str
    kind: MatchKind
    candidate_count: int
    """How many stored movies fitted equally. The most rated of them was taken."""

    def format_line(self) -> str:
        line = f'"{self.source_label}" is "{self.label}" (id {self.movie_id}), by {self.kind}'
        if self.candidate_count > 1:
            line += f", and is the most rated of {self.candidate_count} movies that fit"
        return line


def _format_match_lines(matches: list[MovieMatch]) -> list[str]:
    """Return the counts by kind, and then the inexact matches, least certain first."""
    counts = Counter(match.kind for match in matches)
    if not counts:
        return []
    counts_text = ", ".join(f"{counts[kind]:,} by {kind}" for kind in MatchKind if counts[kind])
    inexact = [match for match in matches if not match.kind.is_exact or match.candidate_count > 1]
    kinds = list(MatchKind)
    inexact.sort(key=lambda match: (match.candidate_count, kinds.index(match.kind)), reverse=True)
    lines = [f"Matched stored movies: {counts_text}."]
    lines += [f"  {match.format_line()}." for match in inexact[:MAX_LISTED_MATCHES]]
    if len(inexact) > MAX_LISTED_MATCHES:
        lines.append(f"  {len(inexact) - MAX_LISTED_MATCHES:,} more inexact matches are not shown.")
    return lines


@dataclass
class TableReport:
    """How one input table was interpreted."""

    source: str
    layout: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """The header of the column that was used for each role."""
    ignored: list[str] = field(default_factory=list)
    """The headers of the columns that have no role."""
    titles: list[str] = field(default_factory=list)
    """The movie titles in the header row of a wide table."""
    unseen: dict[str, int] = field(default_factory=dict)
    """The number of cells for each text that was interpreted as a missing rating."""
    extra_row_counts: Counter[str] = field(default_factory=Counter)
    """The number of rows that were left out, by their kind, such as "episode"."""
    notes: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    """The role of each column, by index."""
    head: list[list[str]] = field(default_factory=list)
    """The header row and the first data rows."""

    def format_lines(self) -> list[str]:
        unseen_counts = (
            f"{format_quoted_list([text]) if text else 'blank'} ({count:,})"
            for text, count in self.unseen.items()
        )
        details = {
            "columns:": ", ".join(f'{role} = "{header}"' for role, header in self.columns.items()),
            "titles:": format_quoted_list(self.titles, MAX_LISTED_ITEMS),
            "ignored:": format_quoted_list(self.ignored, MAX_LISTED_ITEMS),
            "unseen:": ", ".join(unseen_counts),
        }
        lines = [f"{self.source}: {self.layout}"]
        lines += [f"  {label:<9}{text}" for label, text in details.items() if text]
        lines += [f"  {note}" for note in self.notes]
        if extras := [format_count(count, noun) for noun, count in self.extra_row_counts.items()]:
            lines.append(f"  Left out {' and '.join(extras)}. --keep-extras loads such rows.")
        return lines


@dataclass
class LoadReport:
    """The result of `Client.load`. Its string form is what `pgrec load` prints."""

    database: str
    scale: Scale
    table_reports: list[TableReport]
    notes: list[str]
    dry_run: bool
    users: Counts = field(default_factory=Counts)
    movies: Counts = field(default_factory=Counts)
    ratings: Counts = field(default_factory=Counts)
    watches: Counts = field(default_factory=Counts)
    dismissals: Counts = field(default_factory=Counts)
    movie_matches: list[MovieMatch] = field(default_factory=list)
    refreshed: bool = False
    model: str | None = None
    """The active model, if the load refreshed."""

    def _get_counts_by_table(self) -> dict[str, Counts]:
        return {
            "users": self.users,
            "movies": self.movies,
            "ratings": self.ratings,
            "watches": self.watches,
            "dismissals": self.dismissals,
        }

    def format_lines(self) -> list[str]:
        """Return the lines that `pgrec load` prints."""
        lines = [line for report in self.table_reports for line in report.format_lines()]
        lines += _format_match_lines(self.movie_matches)
        lines += self.notes
        outcome = "Dry run: nothing was stored in" if self.dry_run else "Stored in"
        lines.append(f"{outcome} the {self.database}, on the scale {self.scale}:")
        for table, counts in self._get_counts_by_table().items():
            if any(counts) or table not in _OPTIONAL_TABLES:
                lines.append(
                    f"  {table + ':':<8} {counts.added:,} added, {counts.changed:,} changed, "
                    f"{counts.unchanged:,} unchanged"
                )
        if self.model:
            lines.append(f"Lists come from the model {self.model}.")
        return lines

    def to_pandas(self) -> "pd.DataFrame":
        """Return a DataFrame with a row per table and the columns added, changed and unchanged."""
        import pandas as pd

        counts_by_table = self._get_counts_by_table()
        return pd.DataFrame(list(counts_by_table.values()), index=list(counts_by_table))

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

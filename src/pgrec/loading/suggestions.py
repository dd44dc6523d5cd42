"""Turning the interpretations of a Refusal into commands that the user can run.

Each interpretation is tested in a dry run. If that raises another Refusal, its interpretations are
tested in turn, so that a suggested command has all the options that the input needs.
"""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pgrec.common.errors import InputError
from pgrec.common.text import redact_passwords
from pgrec.loading.ambiguity import LABEL_PLACEHOLDER, Interpretation, Refusal, merge_options
from pgrec.loading.options import Keywords, format_flag, is_boolean, is_repeatable
from pgrec.loading.summary import LoadReport

DryRun = Callable[[Keywords], LoadReport]

DRY_RUN_TIMEOUT_SECONDS = 15
"""The limit for all dry runs together. The remaining interpretations are suggested untested."""
MAX_SUGGESTIONS = 12
MAX_OUTCOMES = 4 * MAX_SUGGESTIONS


def add_suggested_commands(
    refusal: Refusal,
    sources: Sequence[object],
    options: Keywords,
    db_option: str | None,
    dry_run: DryRun,
) -> Refusal:
    """Return a Refusal whose message ends with a command for each interpretation that loads.

    options are those of the refused load, and db_option is its value of --db.
    """
    deadline = time.monotonic() + DRY_RUN_TIMEOUT_SECONDS
    search = _try_interpretations(refusal, Interpretation("", options), dry_run, deadline)
    outcomes = list(islice(search, MAX_OUTCOMES))
    interpretations = _select_suggestions(outcomes)

    lines = ["Nothing was stored.", refusal.cause]
    if outcomes and not interpretations and outcomes[0] != refusal.cause:
        lines.append(str(outcomes[0]))
    advice = "".join(
        f"\n\nIf {interpretation.meaning}:\n"
        f"  {format_command(sources, interpretation.options, db_option)}"
        for interpretation in interpretations
    )
    return Refusal("\n".join(lines), *interpretations, advice=advice)


def _try_interpretations(
    refusal: Refusal, parent: Interpretation, dry_run: DryRun, deadline: float
) -> Iterator[Interpretation | str]:
    """Yield each interpretation that loads, and the error message of each that does not.

    parent holds the meaning and the options under which refusal was raised.
    """
    if not refusal.readings:
        yield refusal.cause
    for meaning, added_options, _ in refusal.readings:
        combined = Interpretation(
            " and ".join(filter(None, [parent.meaning, meaning])),
            merge_options(parent.options, added_options),
        )
        if combined.options == parent.options:
            continue
        needs_user_input = LABEL_PLACEHOLDER in added_options.get("labels", {}).values()
        if needs_user_input or time.monotonic() > deadline:
            yield combined
            continue
        try:
            yield combined._replace(report=dry_run(combined.options))
        except Refusal as next_refusal:
            yield from _try_interpretations(next_refusal, combined, dry_run, deadline)
        except InputError as error:
            yield str(error)


def _select_suggestions(outcomes: Sequence[Interpretation | str]) -> list[Interpretation]:
    """Return the distinct interpretations in outcomes, preferring those that load anything."""
    candidates = [outcome for outcome in outcomes if isinstance(outcome, Interpretation)]
    candidates = _merge_equivalents(candidates)[:MAX_SUGGESTIONS]
    return [candidate for candidate in candidates if not _is_empty(candidate.report)] or candidates


def _is_equivalent(shorter: Interpretation, longer: Interpretation) -> bool:
    """Return whether longer has all the options of shorter, and any others change nothing."""
    if shorter.options == longer.options:
        return True
    has_same_report = shorter.report is not None and shorter.report == longer.report
    return has_same_report and shorter.options.items() <= longer.options.items()


def _merge_equivalents(interpretations: Sequence[Interpretation]) -> list[Interpretation]:
    """Keep the shortest of equivalent interpretations, at the position of the first."""
    by_option_count = sorted(interpretations, key=lambda other: len(other.options))
    merged: list[Interpretation] = []
    for interpretation in interpretations:
        shortest = next(other for other in by_option_count if _is_equivalent(other, interpretation))
        if shortest not in merged:
            merged.append(shortest)
    return merged


def _is_empty(report: LoadReport | None) -> bool:
    return report is not None and not any(report.ratings) and not any(report.watches)


def format_command(sources: Sequence[object], options: Keywords, db_option: str | None) -> str:
    """Return a shell command without passwords, or a Python call if a source is a DataFrame."""
    if any(hasattr(source, "iloc") for source in sources):
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"load(..., {keywords})"
    arguments = ["pgrec", "load", *map(str, sources)]
    for name, value in options.items():
        arguments += _format_option(name, value)
    if db_option:
        arguments += ["--db", db_option]
    return shlex.join(map(redact_passwords, arguments))


def _format_option(name: str, value: Any) -> list[str]:
    """Return the command-line arguments for one option."""
    flag = format_flag(name)
    if is_boolean(name):
        return [flag]
    if is_repeatable(name):
        return [argument for item in value for argument in (flag, str(item))]
    if isinstance(value, Mapping):
        pairs = (f"{label}={str(number).removesuffix('.0')}" for label, number in value.items())
        return [flag, ",".join(pairs)]
    if name in ("scale", "from_scale") and not isinstance(value, str):
        low, high = value
        return [flag, f"{low:g}-{high:g}"]
    return [flag, str(value)]

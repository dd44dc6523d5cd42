"""The commands `evaluate`, `split`, `tune` and `report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from pgrec.cli import options
from pgrec.cli.evaluation_output import print_result
from pgrec.common.errors import InputError
from pgrec.common.terminal import print_stderr

app = typer.Typer()

SplitName = Literal["user-time", "next-session", "global-time", "replay", "random", "none"]
Split = Annotated[
    SplitName,
    Option(
        help="How ratings are held out. next-session evaluates users who return, and replay "
        "estimates the accuracy in production."
    ),
]
HeldOutPart = Annotated[Literal["validation", "test"], Option(help="The part to hold out.")]
IncludeSeen = Annotated[bool, Option("--include-seen", help="Allow rated movies in the lists.")]
Liked = Annotated[float | None, Option(help="The minimum rating that counts as a hit.")]
Seed = Annotated[int, Option(help="The seed for users who are split at random.")]


def _parse_k_values(arguments: Sequence[str]) -> list[int]:
    texts = [text.strip() for argument in arguments for text in argument.split(",")]
    if not all(text.isdecimal() for text in texts):
        raise InputError(f'-k must be integers such as 5,10, not "{",".join(texts)}".')
    return [int(text) for text in texts]


def _parse_settings(assignments: Sequence[str]) -> dict[str, str]:
    settings = {}
    for assignment in assignments:
        name, _, value = (text.strip() for text in assignment.partition("="))
        if not name or not value:
            raise InputError(f'--set must be NAME=VALUE, such as shrinkage=10, not "{assignment}".')
        settings[name] = value
    return settings


@app.command("evaluate")
def evaluate_models(
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Repeatable. A model of `pgrec train` is retrained. Default: all built-in models.",
        ),
    ] = None,
    split: Split = "user-time",
    on: HeldOutPart = "validation",
    k_arguments: Annotated[
        list[str] | None,
        Option("-k", metavar="K", help="The list length, or several: 5,10,20. Default: 10."),
    ] = None,
    folds: Annotated[
        int | None, Option(help="The number of cross-validation folds. Requires --split random.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="One of `pgrec config`, for this run only. Repeatable.",
        ),
    ] = None,
    include_seen: IncludeSeen = False,
    liked: Liked = None,
    seed: Seed = 0,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Compare the models on held-out ratings.

    \b
    Examples:
      pgrec evaluate
      pgrec evaluate --model personal --model popularity --on test --liked 4
      pgrec evaluate --model ease --split random --folds 5 -k 5,10
      pgrec evaluate --split next-session --set neighbors=40
    """
    k_values = _parse_k_values(k_arguments or [])
    settings = _parse_settings(assignments or [])
    with options.open_client(db) as client:
        result = client.evaluate(
            model,
            split=split,
            on=on,
            k=k_values,
            folds=folds,
            settings=settings,
            include_seen=include_seen,
            liked=liked,
            seed=seed,
        )
    storage_note = f"The run is stored in the view evaluations of the {client.target.label}."
    print_result(result, "Model", output_format, [*result.notes, storage_note], result.breakdown)


@app.command("split")
def export_split(
    output_directory: Annotated[
        Path, Argument(metavar="DIRECTORY", help="Created if it does not exist.")
    ],
    split: Split = "user-time",
    on: HeldOutPart = "validation",
    seed: Seed = 0,
    db: options.Db = None,
) -> None:
    """Write the training and held-out rows of evaluate as CSV.

    \b
    Example:
      pgrec split parts --split global-time
    """
    with options.open_client(db) as client:
        row_counts = client.split(output_directory, split=split, on=on, seed=seed)
    files = ", ".join(f"{stem}.csv ({count:,} rows)" for stem, count in row_counts.items())
    print_stderr(f"Wrote {files} to {output_directory}.")


def _describe_tuning_outcome(best_settings: str | None, apply: bool, database_label: str) -> str:
    """best_settings describes what --apply stores. It is None if there is nothing to store."""
    unchanged_note = f"The settings of the {database_label} are unchanged."
    if best_settings is None:
        return unchanged_note
    if apply:
        return f"Stored {best_settings} in the {database_label} and refitted."
    return f"{unchanged_note} --apply stores the best."


@app.command("tune")
def tune_settings(
    setting: Annotated[
        str | None, Argument(help="One of `pgrec config`. Default: all settings of a model.")
    ] = None,
    values: Annotated[
        str | None, Option(help="The values to compare, such as 1,2,3. Default: the usual range.")
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Store the best settings and refit.")] = False,
    metric: Annotated[
        str | None, Option(help="rmse, mae, precision, recall, ndcg or hit_rate.")
    ] = None,
    model: Annotated[
        str | None, Option(help="Without a setting: the model to tune. Default: the default model.")
    ] = None,
    seconds: Annotated[
        float | None, Option(help="Without a setting: the search's time limit. Default: 120.")
    ] = None,
    split: Split = "user-time",
    k: Annotated[int, Option("-k", help="The length of the evaluated lists.")] = 10,
    include_seen: IncludeSeen = False,
    liked: Liked = None,
    seed: Seed = 0,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Search a model's settings, or compare the values of one, on the validation ratings.

    \b
    Examples:
      pgrec tune --split replay --apply
      pgrec tune shrinkage --values 1,2,3,5,10
      pgrec tune model --apply
    """
    # Untyped, because these fit neither overload of Client.tune until it has validated them.
    arguments: dict[str, Any] = {
        "setting": setting,
        "values": [value for value in (values or "").split(",") if value.strip()],
        "apply": apply,
        "metric": metric,
        "model": model,
        "seconds": seconds,
        "split": split,
        "k": k,
        "include_seen": include_seen,
        "liked": liked,
        "seed": seed,
    }
    with options.open_client(db) as client:
        result = client.tune(**arguments)
    if setting is None:
        first_header = "Change to the best so far"
        best_settings = "those settings" if result.best else None
    else:
        first_header = result.setting
        best_settings = f"{result.setting} = {result.best}"
    outcome = _describe_tuning_outcome(best_settings, apply, client.target.label)
    print_result(result, first_header, output_format, [*result.notes, outcome])


@app.command("report")
def write_report(
    users: Annotated[
        list[str] | None,
        Option(
            "--user",
            metavar="USER...",
            help="Write a page of picks for this user, or for several as a group. Repeatable.",
        ),
    ] = None,
    # An option takes a fixed number of values, so B in `--user A B` is parsed as an argument.
    other_users: Annotated[
        list[str] | None, Argument(metavar="USER", help="The rest of the group, after --user.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The file to write. Default: report.html, or picks.html with --user.",
        ),
    ] = None,
    split: Annotated[
        SplitName | None,
        Option(help="How the model comparison holds out ratings. Default: user-time."),
    ] = None,
    db: options.Db = None,
) -> None:
    """Write an HTML file that works offline: tables and plots, or a page of picks.

    \b
    Examples:
      pgrec report -o film-club.html
      pgrec report --user Ada
      pgrec report --user Ada Bo Cy -o friday.html
    """
    if other_users and not users:
        raise InputError(
            f'Unexpected argument "{other_users[0]}". Put --user before a user, or --output before '
            "a file name."
        )
    group = [*users, *(other_users or [])] if users else None
    with options.open_client(db) as client:
        output_path = client.report(output, user=group, split=split)
    print_stderr(f"Wrote {output_path} from the {client.target.label}.")

"""The arguments and options that several commands share, and the client that they open."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal, cast

from typer import Argument, Option

from pgrec.api.client import Client
from pgrec.api.filters import Filters
from pgrec.cli.progress import ProgressDisplay
from pgrec.common.errors import PgrecError

ALLOW_NEGATIVE_ARGUMENTS = {"ignore_unknown_options": True}
"""Context settings for a command whose argument may be a number such as -2."""


def _complete_model_names() -> list[str]:
    with suppress(PgrecError), Client() as client:
        return [row.model for row in client.models() if row.makes_lists]
    return []


Db = Annotated[
    str | None,
    Option(
        "--db",
        metavar="URL|NAME",
        help="A PostgreSQL URL, or a database on the embedded server. Default: PGREC_DB, or pgrec.",
    ),
]
Format = Annotated[Literal["table", "csv", "json"], Option("--format", help="The output format.")]
Scale = Annotated[
    str | None, Option(metavar="LOW-HIGH", help="The rating scale, such as 0.5-5. Initially 1-5.")
]

User = Annotated[str, Argument(help="An id, a key or a name. id:300 is only an id.")]
Movie = Annotated[str, Argument(help='An id, a key or a title, such as "300 (2007)" or id:300.')]
Delete = Annotated[bool, Option("--delete", help="Delete the stored row.")]
Add = Annotated[bool, Option("--add", help="Create the user or the movie if it does not exist.")]

Count = Annotated[int | None, Option("-n", help="The number of rows. Default: the setting top_n.")]
Model = Annotated[
    str | None,
    Option(
        help="One of `pgrec models`. Default: the setting model.",
        autocompletion=_complete_model_names,
    ),
]

Genre = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this genre. Repeat it for any of several.")
]
MinYear = Annotated[int | None, Option(help="Only movies released in this year or later.")]
MaxYear = Annotated[int | None, Option(help="Only movies released in this year or earlier.")]
MinRatings = Annotated[int | None, Option(help="Only movies with at least this many ratings.")]
Exclude = Annotated[list[str] | None, Option(metavar="MOVIE", help="Omit this movie. Repeatable.")]
Among = Annotated[
    list[str] | None, Option(metavar="MOVIE", help="Rank only these movies. Repeatable.")
]
Matching = Annotated[
    str | None,
    Option(metavar="PREDICATE", help="A condition on the attributes, such as '$.runtime < 100'."),
]
Attribute = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Only movies with this attribute value. Repeatable."),
]
Pinned = Annotated[
    list[str] | None, Option("--pin", metavar="MOVIE", help="List this movie first. Repeatable.")
]
Like = Annotated[
    list[str] | None, Option(metavar="MOVIE", help="A like that is not stored. Repeatable.")
]
Horizon = Annotated[
    Literal["auto", "session", "long_term"],
    Option(
        help="session continues what the user is doing now, and long_term serves a user who "
        "returns. auto selects by the time since their last rating or watch."
    ),
]
Skip = Annotated[int | None, Option(help="Omit this many leading rows, for pagination.")]
Predict = Annotated[bool, Option(help="Include predicted ratings.")]


def extract_filters(options: Mapping[str, Any]) -> Filters:
    """Return the entries of options, a command's `locals()`, whose names are keys of Filters."""
    filters = {name: value for name, value in options.items() if name in Filters.__optional_keys__}
    return cast(Filters, filters)


@contextmanager
def open_client(db: str | None) -> Iterator[Client]:
    """Yield a client that shows a progress bar during long operations."""
    with ProgressDisplay() as display, Client(db, progress=display) as client:
        yield client

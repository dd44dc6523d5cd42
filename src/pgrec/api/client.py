"""The class `Client`, and the function `connect` that creates one."""

from typing import TYPE_CHECKING

from pgrec.api.administration import AdministrationMixin
from pgrec.api.evaluation import EvaluationMixin
from pgrec.api.feedback import FeedbackMixin
from pgrec.api.follow import FollowMixin
from pgrec.api.interactions import InteractionMixin
from pgrec.api.lookup import LookupMixin
from pgrec.api.predictions import PredictionMixin
from pgrec.api.publishing import PublishingMixin
from pgrec.api.recommendations import RecommendationMixin
from pgrec.api.refresh import RefreshMixin
from pgrec.api.search import SearchMixin
from pgrec.api.status import StatusMixin
from pgrec.api.transfer import TransferMixin
from pgrec.common.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from sqlalchemy import Engine


class Client(
    RecommendationMixin,
    PredictionMixin,
    SearchMixin,
    FeedbackMixin,
    LookupMixin,
    InteractionMixin,
    TransferMixin,
    FollowMixin,
    AdministrationMixin,
    RefreshMixin,
    StatusMixin,
    EvaluationMixin,
    PublishingMixin,
):
    """One connection to a pgrec database. Use a separate client in each thread.

    Each command that works on a database is a method of the same name. A call commits by itself,
    unless it runs inside a transaction on `connection()`.

    Besides the errors that it lists, any method raises ServerError if the server is unreachable or
    refuses the statement. A method that does not install pgrec raises SchemaError if the schema is
    missing or from another release.
    """


def connect(db: "str | Engine | None" = None, *, progress: Progress = ignore_progress) -> Client:
    """Create a client for a database.

    Args:
        db: A PostgreSQL URL, the name of a database on the embedded server, or a SQLAlchemy Engine.
            Default: the variable PGREC_DB, or else the embedded database "pgrec".
        progress: Called during long operations with the current step and its completed fraction,
            which is None if unknown.

    Returns:
        A `Client`, which is also a context manager that closes the connection. It connects to the
        embedded server on first use, and to any other server immediately.

    Raises:
        InputError: db is not a valid URL, name or Engine.
        ServerError: The server cannot be reached, or is older than PostgreSQL 15.
    """
    return Client(db, progress=progress)

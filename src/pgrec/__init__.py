"""A movie recommender that runs inside stock PostgreSQL. `connect` opens a database."""

from pgrec.api.client import Client, connect
from pgrec.common.errors import (
    AmbiguousError,
    InputError,
    NotFoundError,
    PgrecError,
    SchemaError,
    ServerError,
)
from pgrec.common.resources import VERSION as __version__
from pgrec.common.rows import (
    AudienceMember,
    Conversion,
    Duplicate,
    Explanation,
    Followed,
    FoundMovie,
    MergeResult,
    Model,
    Movie,
    Prediction,
    Recommendation,
    Setting,
    SimilarMovie,
    SimilarUser,
    Status,
    User,
    UserRecommendation,
)
from pgrec.evaluation.results import Metrics, SegmentMetrics, TunedValue
from pgrec.loading.ambiguity import Refusal
from pgrec.loading.summary import LoadReport

__all__ = [
    "AmbiguousError",
    "AudienceMember",
    "Client",
    "Conversion",
    "Duplicate",
    "Explanation",
    "Followed",
    "FoundMovie",
    "InputError",
    "LoadReport",
    "MergeResult",
    "Metrics",
    "Model",
    "Movie",
    "NotFoundError",
    "PgrecError",
    "Prediction",
    "Recommendation",
    "Refusal",
    "SchemaError",
    "SegmentMetrics",
    "ServerError",
    "Setting",
    "SimilarMovie",
    "SimilarUser",
    "Status",
    "TunedValue",
    "User",
    "UserRecommendation",
    "__version__",
    "connect",
]

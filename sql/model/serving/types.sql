-- The records that the stages of a request pass on. docs/architecture.md has a diagram.

-- The user's side of the model, which each request reads from the live tables.
CREATE TYPE pgrec_model.user_profile AS (
    -- Null for an anonymous user.
    user_id bigint,
    rating_sum double precision,
    bias double precision,
    -- These three arrays ascend, and are null if they would be empty.
    rated_movie_ids bigint[],
    -- Rated, watched, or among the request's likes. Null if the request includes seen movies.
    seen_movie_ids bigint[],
    -- Seen or dismissed.
    excluded_movie_ids bigint[],
    has_impressions boolean,
    -- The request's pins, in order.
    pinned_ids bigint[],
    -- The next seven are read only for a model that has seeds. Times may be null.
    -- Parallel to rated_movie_ids.
    ratings double precision[],
    rating_times timestamptz[],
    -- The watches of unrated movies.
    watched_movie_ids bigint[],
    watch_times timestamptz[],
    -- Ascending.
    request_likes bigint[],
    last_interaction_at timestamptz,
    -- Whether the user has no two different times.
    is_untimed boolean,
    -- add_prediction_terms fills these for personal. The first is null for a user with no rating.
    recent_residual_mean double precision,
    -- The predicted rating that a list's first movie must reach, and the one for its other movies.
    leader_threshold double precision,
    dislike_threshold double precision
);

-- The likes from which item-kNN starts, by descending weight. The arrays are null if there is none.
CREATE TYPE pgrec_model.seeds AS (
    is_long_term boolean,
    movie_ids bigint[],
    weights double precision[],
    -- The same movies, with a null for each that the user rated below their own mean.
    reason_ids bigint[]
);

-- The candidates that a model scores for one user or group, best first, in parallel arrays. They
-- are null if there are none.
CREATE TYPE pgrec_model.user_candidates AS (
    movie_ids bigint[],
    scores double precision[],
    because_movie_ids bigint[]
);

-- The predicted ratings that were published for one user. movie_ids ascends.
CREATE TYPE pgrec_model.published_predictions AS (
    movie_ids bigint[],
    ratings double precision[]
);

-- The part of a shared ranking that a list reads after its user_candidates. No field is null.
CREATE TYPE pgrec_model.ranking_scan AS (
    -- charts.model
    model text,
    -- It reads the scores in (min_score, max_score], from at most page_limit pages.
    min_score double precision,
    max_score double precision,
    page_limit integer,
    -- A list shows score * score_scale + score_offset.
    score_scale double precision,
    score_offset double precision,
    -- Movies that came before the scan, and which it therefore skips.
    emitted_ids bigint[],
    -- The scan's own first movies, which extend_candidates has taken. It skips those too.
    moved_ids bigint[],
    -- Whether page_limit ends the scan before the end of the list.
    is_capped boolean
);

-- A null field passes every movie. The arrays of ids ascend, and the genres are in lower case.
-- To add a filter, add a field here, a line to make_filters and to matches_filters, and an argument
-- to the public functions.
CREATE TYPE pgrec_model.filters AS (
    genres text[],
    min_year integer,
    max_year integer,
    min_ratings bigint,
    exclude bigint[],
    among bigint[],
    matching jsonpath
);

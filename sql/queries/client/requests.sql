-- pgrec.api.request fills the placeholders. {columns} are the fields of the Python row type, and
-- {arguments} are the caller's arguments in named notation.

-- name: call_recommend
SELECT {columns} FROM pgrec.recommend({arguments});

-- name: call_recommend_all
SELECT {columns} FROM pgrec.recommend_all({arguments});

-- name: call_recommend_group
SELECT {columns} FROM pgrec.recommend_group({arguments});

-- name: call_predict_parts
SELECT {columns} FROM pgrec.predict_parts({arguments});

-- name: call_similar_movies
SELECT {columns} FROM pgrec.similar_movies({arguments});

-- name: call_similar_users
SELECT {columns} FROM pgrec.similar_users({arguments});

-- name: call_explain_recommendation
SELECT {columns} FROM pgrec.explain_recommendation({arguments});

-- name: call_log_impressions
SELECT pgrec.log_impressions({arguments});

-- name: call_assign_variant
SELECT pgrec.assign_variant({arguments});

-- name: normalize_predicate
SELECT %s::jsonpath::text;

-- name: select_conversions
SELECT {columns} FROM pgrec.conversions ORDER BY variant;

-- name: call_audience
SELECT {columns} FROM pgrec.audience({arguments});

-- name: call_search_movies
SELECT {columns} FROM pgrec.search_movies({arguments});

-- name: select_status
SELECT {columns} FROM pgrec.status;

-- name: select_models
SELECT {columns} FROM pgrec.models;

-- name: count_rows
SELECT (SELECT count(*) FROM pgrec.users) AS users,
       (SELECT count(*) FROM pgrec.movies) AS movies,
       (SELECT count(*) FROM pgrec.ratings) AS ratings,
       (SELECT count(*) FROM pgrec.watches) AS watches,
       (SELECT count(*) FROM pgrec.dismissals) AS dismissals,
       (SELECT count(*) FROM pgrec.impressions) AS impressions;

-- name: summarize_catalogue
SELECT EXISTS (SELECT FROM pgrec.movies) AS has_stored_movies,
       (SELECT n_movies > 0 FROM pgrec.global_stats) AS has_fitted_movies,
       ARRAY(SELECT DISTINCT genre FROM pgrec.movie_genres ORDER BY genre) AS known_genres;

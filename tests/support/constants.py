"""Paths, names and queries that several test modules share."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

SURVEY_DIRECTORY = ROOT / "tests" / "data" / "surveys"

MODELS = ["baseline", "mean", "bayesian", "popularity", "trending", "random", "personal"]

PGREC_COMMAND = [sys.executable, "-m", "pgrec"]

VIEWS = [
    "global_stats",
    "user_biases",
    "movie_scores",
    "movie_rankings",
    "movie_genres",
    "residuals",
    "recommendations",
    "movie_neighbors",
    "evaluations",
    "status",
    "models",
    "rating_details",
    "followed",
    "conversions",
    "daily_conversions",
]

# The password of every role that the fixture create_role creates.
ROLE_PASSWORD = "sesame"

# Queries that a read-only role may run. Together they cover the public views and functions.
READ_QUERIES = [
    *(f"SELECT * FROM pgrec.{view}" for view in VIEWS),
    "SELECT * FROM pgrec.recommend(1)",
    "SELECT * FROM pgrec.recommend(1, model => 'personal')",
    "SELECT * FROM pgrec.recommend_all()",
    "SELECT pgrec.predict(1, 3), pgrec.predict(1, 3, 'personal')",
    "SELECT * FROM pgrec.similar_movies(1)",
    "SELECT * FROM pgrec.similar_movies(1, user_id => 2, genres => '{}', skip => 1)",
    "SELECT * FROM pgrec.recommend(NULL, likes => '{1}', exclude => '{2}', among => '{2,3,4}')",
    "SELECT * FROM pgrec.recommend_group('{1,4}', model => 'personal')",
    "SELECT * FROM pgrec.audience(3)",
    "SELECT * FROM pgrec.predict_pairs('{1,2,99}', '{3,99,1}', 'personal')",
    "SELECT * FROM pgrec.search_movies('barbei')",
    "SELECT pgrec.user_by_key('a'), pgrec.movie_by_key('a')",
    "SELECT user_id, movie_id FROM pgrec.watches",
    "SELECT * FROM pgrec.recommend(1, matching => '!($.age > 12)', pinned => '{4}')",
    "SELECT * FROM pgrec.explain_recommendation(1, 4, 'personal')",
    "SELECT * FROM pgrec.similar_users(1)",
    "SELECT pgrec.assign_variant(1, 'home', '{a,b}')",
]

# The definition and comments of every relation and function, for comparing two installations.
DEFINITIONS_QUERY = """
SELECT nspname || '.' || relname, CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(pg_class.oid) END,
       ARRAY(SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum))
             FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname IN ('pgrec', 'pgrec_model', 'recommender')
UNION ALL
SELECT nspname || '.' || proname, pg_get_functiondef(pg_proc.oid), ARRAY[obj_description(pg_proc.oid)]
FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace WHERE nspname IN ('pgrec', 'pgrec_model')
ORDER BY 1, 2"""

-- The statements of merge-movies. {table} is ratings, watches or dismissals.

-- name: list_followed_kinds
SELECT kind::text FROM pgrec_follow.sources;

-- name: list_movies
SELECT ids @> movie_id AS has_explicit_id, movie_id, title, release_year, imdb_id, tmdb_id
FROM pgrec.movies, (SELECT ids FROM pgrec.given_ids WHERE kind = 'movie') AS explicit_ids
ORDER BY movie_id;

-- name: lock_movies
-- This blocks new rows that refer to either movie.
SELECT FROM pgrec.movies WHERE movie_id IN (%(duplicate_id)s, %(movie_id)s) FOR UPDATE;

-- name: delete_superseded_rows
-- Of a user's two rows, the later stays. An unknown time is the earlier, and a tie goes to the
-- movie that is kept.
DELETE FROM {table} AS superseded
USING {table} AS kept
WHERE kept.user_id = superseded.user_id
  AND kept.movie_id IN (%(duplicate_id)s, %(movie_id)s)
  AND superseded.movie_id IN (%(duplicate_id)s, %(movie_id)s)
  AND (coalesce(kept.{time_column}, '-infinity'), kept.movie_id = %(movie_id)s)
      > (coalesce(superseded.{time_column}, '-infinity'), superseded.movie_id = %(movie_id)s);

-- name: move_rows
UPDATE {table} SET movie_id = %(movie_id)s WHERE movie_id = %(duplicate_id)s;

-- name: move_impressions
INSERT INTO pgrec.impressions
SELECT user_id, %(movie_id)s, variant, shown_at FROM pgrec.impressions
WHERE movie_id = %(duplicate_id)s
ON CONFLICT DO NOTHING;

-- name: delete_impressions
DELETE FROM pgrec.impressions WHERE movie_id = %(duplicate_id)s;

-- name: compute_merged_values
-- The kept movie takes the values that it lacks. A generated id is not remembered, because a
-- file's id could equal it by coincidence.
SELECT coalesce(kept.release_year, duplicate.release_year),
       coalesce(nullif(kept.genres, ARRAY[]::text[]), duplicate.genres),
       coalesce(kept.external_id, duplicate.external_id),
       coalesce(kept.imdb_id, duplicate.imdb_id),
       coalesce(kept.tmdb_id, duplicate.tmdb_id),
       (duplicate.attributes || kept.attributes)::text,
       (kept.merged_from || duplicate.merged_from || jsonb_strip_nulls(jsonb_build_object(
            'movie_id', CASE WHEN %(has_explicit_id)s THEN duplicate.movie_id END,
            'title', duplicate.title,
            'release_year', duplicate.release_year,
            'external_id', duplicate.external_id,
            'imdb_id', duplicate.imdb_id,
            'tmdb_id', duplicate.tmdb_id)))::text
FROM pgrec.movies AS kept, pgrec.movies AS duplicate
WHERE kept.movie_id = %(movie_id)s AND duplicate.movie_id = %(duplicate_id)s;

-- name: delete_duplicate
DELETE FROM pgrec.movies WHERE movie_id = %(duplicate_id)s;

-- name: store_merged_values
UPDATE pgrec.movies
SET release_year = %s, genres = %s, external_id = %s, imdb_id = %s, tmdb_id = %s, attributes = %s,
    merged_from = %s
WHERE movie_id = %s;

-- name: has_explicit_id
SELECT ids @> %(duplicate_id)s::bigint FROM pgrec.given_ids WHERE kind = 'movie';

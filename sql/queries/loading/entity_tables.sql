-- {table}, {id_column}, {columns} and {select_list} are those of users or movies.

-- name: count_user_names
SELECT count(DISTINCT lower(name)) FROM pgrec.users WHERE lower(name) = ANY (%s::text[]);

-- name: count_movie_names
SELECT count(DISTINCT lower(title)) FROM pgrec.movies WHERE lower(title) = ANY (%s::text[]);

-- name: fetch_rows
-- The rows that have one of ids as their id or external id. All rows if ids is null.
SELECT {select_list}
FROM {table}
WHERE %(ids)s::bigint[] IS NULL
   OR {id_column} = ANY (%(ids)s::bigint[])
   OR external_id = ANY (%(ids)s::bigint[]::text[]);

-- name: fetch_merge_targets
SELECT {select_list} FROM pgrec.movies
WHERE merged_from <> '[]' AND movie_id <> ALL (%s::bigint[]);

-- name: count_ratings
SELECT movie_id, count(*) FROM pgrec.ratings WHERE movie_id = ANY (%s::bigint[]) GROUP BY movie_id;

-- name: update_user
UPDATE pgrec.users SET name = %(name)s, external_id = %(external_id)s WHERE user_id = %(user_id)s;

-- name: update_movie
UPDATE pgrec.movies
SET title = %(title)s,
    external_id = %(external_id)s,
    release_year = %(release_year)s,
    genres = %(genres)s,
    available = %(available)s,
    imdb_id = %(imdb_id)s,
    tmdb_id = %(tmdb_id)s,
    merged_from = %(merged_from)s,
    attributes = %(attributes)s
WHERE movie_id = %(movie_id)s;

-- name: copy_rows
COPY {table} ({columns}) FROM STDIN;

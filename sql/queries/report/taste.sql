-- The charts of the picks page. The parameter user_ids holds one user or a group, whose rows are
-- pooled. bar_length is a fraction of the chart's longest bar.

-- name: get_summary
-- include: queries/report/history
SELECT count(DISTINCT movie_id) AS movie_count, count(rating) AS rating_count,
       avg(rating) AS mean_rating,
       (SELECT scale_min FROM pgrec.global_stats), (SELECT scale_max FROM pgrec.global_stats)
FROM history;

-- name: list_genres
-- include: queries/report/history
SELECT min(genre) AS genre, count(DISTINCT movie_id) AS movie_count, avg(rating) AS mean_rating,
       avg(rating::numeric) > (SELECT avg(rating::numeric) FROM history) AS is_above_mean,
       count(DISTINCT movie_id)::float8 / max(count(DISTINCT movie_id)) OVER () AS bar_length
FROM history JOIN pgrec.movie_genres USING (movie_id)
GROUP BY lower(genre)
ORDER BY movie_count DESC, 1
LIMIT %(row_limit)s;

-- name: list_decades
-- Consecutive decades up to the newest. The first also counts all earlier movies.
-- include: queries/report/history
, dated_history AS (
    SELECT movie_id, rating, release_year / 10 * 10 AS decade
    FROM history JOIN pgrec.movies USING (movie_id)
    WHERE release_year IS NOT NULL
), bounds AS MATERIALIZED (
    SELECT greatest(min(decade), max(decade) - 10 * (%(row_limit)s - 1)) AS first_decade,
           max(decade) AS last_decade
    FROM dated_history
)
SELECT axis.decade, bool_or(dated_history.decade < axis.decade) AS includes_earlier,
       count(DISTINCT movie_id) AS movie_count, avg(rating) AS mean_rating,
       avg(rating::numeric) > (SELECT avg(rating::numeric) FROM history) AS is_above_mean,
       count(DISTINCT movie_id)::float8 / max(count(DISTINCT movie_id)) OVER () AS bar_length
FROM bounds
CROSS JOIN generate_series(first_decade, last_decade, 10) AS axis (decade)
LEFT JOIN dated_history ON greatest(dated_history.decade, first_decade) = axis.decade
GROUP BY axis.decade
ORDER BY axis.decade;

-- name: list_rating_bins
-- A bin per whole or half point if the ratings allow it, and otherwise per tenth of the scale.
-- include: queries/report/history
, bins AS MATERIALIZED (
    SELECT scale_min, scale_max, coalesce(
        (SELECT max(step) FROM unnest(ARRAY[1, 0.5]) AS step
         WHERE (scale_max - scale_min) / step <= 10
           AND NOT EXISTS (
               SELECT FROM (SELECT rating FROM history UNION SELECT scale_max) AS points
               WHERE mod((rating - scale_min)::numeric, step) <> 0)),
        (scale_max - scale_min) / 10) AS bin_width
    FROM pgrec.global_stats
    WHERE EXISTS (SELECT FROM user_ratings)
)
SELECT scale_min + bin_index * bin_width AS rating, count(rating) AS rating_count,
       count(rating)::float8 / greatest(max(count(rating)) OVER (), 1) AS bar_length
FROM bins
CROSS JOIN generate_series(0, round((scale_max - scale_min) / bin_width)::integer) AS bin_index
LEFT JOIN history ON round((rating - scale_min) / bin_width) = bin_index
GROUP BY 1
ORDER BY 1;

-- name: list_favorites
-- The movies that the most users like, by rating. Among equals, the better known comes first.
-- include: queries/report/history
SELECT label, release_year, likes.mean_rating, user_ids
FROM (
    SELECT movie_id, avg(rating) AS mean_rating, array_agg(user_id) AS user_ids
    FROM history
    WHERE is_liked
    GROUP BY movie_id
) AS likes
JOIN pgrec.movie_scores USING (movie_id)
ORDER BY cardinality(user_ids) DESC, likes.mean_rating DESC NULLS LAST, n_viewers DESC, movie_id
LIMIT %(row_limit)s;

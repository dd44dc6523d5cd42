-- The lists of the picks page. The parameter user_ids holds one user or a group.

-- name: list_picks
-- include_seen admits movies that some members of a group have seen, but not all.
-- reason is the first that applies:
--   because  the model attributes the pick to the movie reason_label
--   similar  reason_label is the pick's nearest neighbour among the users' likes
--   well_rated, popular, unseen
-- include: queries/report/history
, recommendations AS MATERIALIZED (
    SELECT * FROM pgrec.recommend(
        (%(user_ids)s::bigint[])[1], %(row_limit)s::bigint, genre => %(genre)s::text,
        exclude => %(exclude)s::bigint[])
    WHERE cardinality(%(user_ids)s::bigint[]) = 1
    UNION ALL
    SELECT * FROM pgrec.recommend_group(
        %(user_ids)s::bigint[], %(row_limit)s::bigint, genre => %(genre)s::text,
        include_seen => %(include_seen)s,
        exclude => %(exclude)s::bigint[] || ARRAY(
            SELECT movie_id FROM history
            GROUP BY movie_id HAVING count(*) = cardinality(%(user_ids)s::bigint[])))
    WHERE cardinality(%(user_ids)s::bigint[]) > 1
), predictions AS (
    -- A user without ratings has no prediction of their own.
    SELECT movie_id, avg(predicted_rating) AS predicted_rating
    FROM (
        SELECT array_agg(user_id) AS user_ids, array_agg(movie_id) AS movie_ids
        FROM recommendations, (SELECT DISTINCT user_id FROM user_ratings) AS raters
    ) AS pairs, pgrec.predict_pairs(user_ids, movie_ids)
    GROUP BY movie_id
)
SELECT pick.movie_id, pick.label, pick.release_year, movie.genres, predictions.predicted_rating,
       hashtext(pick.label) & x'7fffffff'::integer AS cover_seed,
       CASE WHEN because_movie_id IS NOT NULL THEN 'because'
            WHEN neighbor.movie_id IS NOT NULL THEN 'similar'
            WHEN movie.bayesian_mean > (SELECT global_mean FROM pgrec.global_stats)
                THEN 'well_rated'
            WHEN movie.n_viewers >= %(min_popular_viewers)s THEN 'popular'
            ELSE 'unseen' END AS reason,
       coalesce(because_label, neighbor.label) AS reason_label,
       coalesce(because_movie_id, neighbor.movie_id) IN (SELECT movie_id FROM user_ratings)
           AS is_reason_rated,
       ARRAY(SELECT user_id FROM history
             WHERE movie_id = coalesce(because_movie_id, neighbor.movie_id) AND is_liked)
           AS reason_user_ids,
       ARRAY(SELECT unnest(%(user_ids)s::bigint[])
             EXCEPT
             SELECT user_id FROM history WHERE movie_id = pick.movie_id) AS unseen_user_ids
FROM recommendations AS pick
JOIN pgrec.movie_scores AS movie USING (movie_id)
LEFT JOIN predictions USING (movie_id)
LEFT JOIN LATERAL (
    -- OFFSET 0 and the scalar subqueries keep the planner from looping over a long history.
    SELECT neighbor_id AS movie_id, neighbor_label AS label
    FROM (SELECT neighbor_id, neighbor_label, similarity FROM pgrec.movie_neighbors
          WHERE movie_id = pick.movie_id AND because_movie_id IS NULL
          OFFSET 0) AS neighbors
    WHERE neighbor_id = ANY (ARRAY(SELECT movie_id FROM history WHERE is_liked))
      AND (SELECT genres && movie.genres OR '{}' IN (genres, movie.genres)
           FROM pgrec.movies WHERE movie_id = neighbor_id)
    ORDER BY similarity DESC, neighbor_id
    LIMIT 1
) AS neighbor ON true
ORDER BY pick.rank;

-- name: list_row_genres
-- The genres with the most likes, and then those of the movies in picked_ids.
-- include: queries/report/history
SELECT min(genre) AS genre
FROM (
    SELECT movie_id, true FROM history WHERE is_liked
    UNION ALL
    SELECT unnest(%(picked_ids)s::bigint[]), false
) AS sources (movie_id, is_liked)
JOIN pgrec.movie_genres USING (movie_id)
GROUP BY lower(genre)
ORDER BY count(*) FILTER (WHERE is_liked) DESC, count(*) DESC, 1
LIMIT %(row_limit)s;

-- Who agrees with whom in the group that the parameter user_ids holds.

-- name: list_pairs
-- Each pair of members who share a movie, once, with the most similar first. strength is the
-- absolute similarity as a fraction of the largest.
SELECT member_id AS first_id, user_id AS second_id, similarity, n_shared AS shared_count,
       coalesce(abs(similarity) / nullif(max(abs(similarity)) OVER (), 0), 0) AS strength
FROM unnest(%(user_ids)s::bigint[]) WITH ORDINALITY AS members (member_id, member_index),
     pgrec.similar_users(member_id, cardinality(%(user_ids)s::bigint[]),
                         among => (%(user_ids)s::bigint[])[member_index + 1:])
WHERE member_index < cardinality(%(user_ids)s::bigint[])
ORDER BY similarity DESC, n_shared DESC, first_id, second_id;

-- name: compare_pair
-- Two users agree on a movie unless they rate it differently and only one likes it. Also returns
-- the best movie that both like, and the one on which they disagree most.
-- include: queries/report/history
, shared_movies AS (
    SELECT label, n_viewers, movie_id, first.rating AS first_rating, second.rating AS second_rating,
           first.is_liked::integer + second.is_liked::integer AS like_count
    FROM history AS first
    JOIN history AS second USING (movie_id)
    JOIN pgrec.movie_scores USING (movie_id)
    WHERE first.user_id = (%(user_ids)s::bigint[])[1]
      AND second.user_id = (%(user_ids)s::bigint[])[2]
)
SELECT agreed_count, compared_count, liked.label AS liked_label, disputed.label AS disputed_label,
       first_rating, second_rating
FROM (
    SELECT count(*) FILTER (WHERE like_count <> 1 OR first_rating = second_rating) AS agreed_count,
           count(*) AS compared_count
    FROM shared_movies
    WHERE first_rating IS NOT NULL AND second_rating IS NOT NULL
) AS counts
LEFT JOIN (
    SELECT label FROM shared_movies
    WHERE like_count = 2
    ORDER BY first_rating + second_rating DESC NULLS LAST, n_viewers DESC, movie_id
    LIMIT 1
) AS liked ON true
LEFT JOIN (
    SELECT label, first_rating, second_rating FROM shared_movies
    WHERE like_count = 1 AND first_rating <> second_rating
    ORDER BY abs(first_rating - second_rating) DESC, n_viewers DESC, movie_id
    LIMIT 1
) AS disputed ON true;

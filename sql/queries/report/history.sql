-- The first common table expressions of a query about the users in the parameter user_ids.
-- A watch of an unrated movie has a null rating, and counts as a like. A rating is a like if it
-- reaches both the user's mean and the scale's midpoint.
WITH user_ratings AS MATERIALIZED (
    SELECT user_id, movie_id, rating FROM pgrec.ratings WHERE user_id = ANY (%(user_ids)s::bigint[])
), user_watches AS MATERIALIZED (
    SELECT user_id, movie_id FROM pgrec.watches WHERE user_id = ANY (%(user_ids)s::bigint[])
), history AS MATERIALIZED (
    SELECT user_id, movie_id, rating,
           (rating::numeric >= greatest(
               avg(rating::numeric) OVER (PARTITION BY user_id),
               (SELECT (scale_min + scale_max)::numeric / 2 FROM pgrec.global_stats)
           )) IS NOT FALSE AS is_liked
    FROM user_ratings FULL JOIN user_watches USING (user_id, movie_id)
)

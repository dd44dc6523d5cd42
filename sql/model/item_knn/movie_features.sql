-- What is known of a movie from its metadata. docs/models.md gives the formulas.

-- A title in lower case, without an alternative title, an article or punctuation.
CREATE FUNCTION pgrec_model.get_bare_title(title text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(
    split_part(translate(lower(title), U&'\00b2\00b3', '23'), ' (', 1),
    '^(?:the|an?) |, (?:the|an?)$|[[:punct:]]', '', 'g');

-- The bare title without its subtitle and sequel number.
CREATE FUNCTION pgrec_model.get_title_stem(title text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(
    split_part(split_part(split_part(split_part(
        lower(title), ' (', 1), ':', 1), ' - ', 1), ' and the ', 1),
    '^(?:the|an?) |, (?:the|an?)$'
    '|,? (?:(?:part|vol\.?|chapter) \S+|\d\d?|[ivx]{1,4})(?:, the)?$'
    '|[\u00b2\u00b3]$|[[:punct:]]', '', 'g');

-- The words of a stem without plurals: "Alien", "Aliens", "Alien 3" and "Alien: Resurrection" all
-- give {alien}.
CREATE FUNCTION pgrec_model.get_series_key(title_stem text)
RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(
    array_remove(string_to_array(regexp_replace(title_stem, 's\M', '', 'g'), ' '), ''), '{}');

-- A genre mask has one bit for each of a movie's genres.
CREATE FUNCTION pgrec_model.compute_genre_cosine(
    genre_mask bigint, genre_count integer, other_mask bigint, other_count integer
) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN bit_count((genre_mask & other_mask)::bit(64)) / sqrt(genre_count * other_count);

-- Citus would plan the whole of a query that reads `movies` itself, and cannot plan the one below.
CREATE FUNCTION pgrec_model.read_catalogue()
RETURNS SETOF pgrec_model.movie_rows LANGUAGE plpgsql STABLE ROWS 10000 AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgrec_model.movie_rows;
END $$;

-- A movie's content neighbours need no ratings. Each has a content similarity of at most 1:
--   series        the same series key, unless more than 30 movies share it
--   title prefix  a later title that adds words, as The Matrix Reloaded does, in similar genres
--   cold start    for a movie with under 20 interactions, the ten closest in genres and year
-- A similarity raises the weight of the users that two movies share. A prior is a weight that needs
-- no shared user. In a series, only a sequel has one: it shares a genre and the exact stem, has a
-- number or a subtitle, and is not older than the title without one.
-- Cold-start neighbours come from a few short blocks of popular movies, so the cost is linear.
CREATE MATERIALIZED VIEW pgrec_model.movie_features AS
WITH catalogue AS MATERIALIZED (
    SELECT movie_id, title, pgrec_model.get_title_stem(title) AS title_stem, release_year, genres
    FROM pgrec_model.read_catalogue()
), movie_genres AS MATERIALIZED (
    SELECT DISTINCT movie_id, lower(unnest(genres)) COLLATE "C" AS genre FROM catalogue
), genre_masks AS (
    SELECT movie_id,
           bit_or(1::bigint << bit_index) AS genre_mask,
           count(*)::integer AS genre_count,
           array_agg(1::bigint << bit_index) AS genre_bits
    FROM movie_genres
    JOIN (
        SELECT genre, (row_number() OVER (ORDER BY count(*) DESC, genre))::integer - 1 AS bit_index
        FROM movie_genres WHERE genre IS NOT NULL GROUP BY genre ORDER BY bit_index LIMIT 64
    ) AS common_genres USING (genre)
    GROUP BY movie_id
), movies AS MATERIALIZED (
    SELECT movie_id, (row_number() OVER (ORDER BY movie_id))::integer AS movie_index, title,
           interaction_count, recent_activity, damped_mean, genre_mask, genre_count, genre_bits,
           coalesce(release_year, 0)::bigint AS year,
           title_stem, pgrec_model.get_series_key(title_stem) COLLATE "C" AS series_key
    FROM pgrec_model.movie_activity
    LEFT JOIN catalogue USING (movie_id)
    LEFT JOIN genre_masks USING (movie_id)
), title_prefixes AS MATERIALIZED (
    SELECT *
    FROM (
        SELECT movie_index, title, title_stem, interaction_count, genre_mask, genre_count, year,
               series_key[: word_count] AS prefix,
               word_count = cardinality(series_key) AS is_full_key,
               count(*) OVER (PARTITION BY series_key[: word_count],
                                           word_count = cardinality(series_key)) AS group_size
        FROM movies, generate_subscripts(series_key, 1) AS word_count
        WHERE word_count <= 3 OR word_count = cardinality(series_key)
    ) AS prefixes
    WHERE group_size <= 30
), blocks AS MATERIALIZED (
    -- A movie's blocks: its exact genres, those in its decade, and each genre in its decade.
    SELECT movie_index, interaction_count, genre_mask, genre_count, year, blocking_key.*
    FROM movies, LATERAL (
        SELECT genre_mask, -1 UNION SELECT unnest(genre_bits || genre_mask), year / 10
    ) AS blocking_key (block_genres, decade)
    WHERE genre_mask IS NOT NULL
), cold_start AS MATERIALIZED (
    -- Eleven are kept, because one may be the movie itself. Rounding makes equal values tie.
    SELECT genre_mask, year,
           (array_agg(movie_index ORDER BY similarity DESC, interaction_count DESC, movie_index))
               [1 : 11] AS indexes,
           (array_agg(similarity ORDER BY similarity DESC))[1 : 11] AS similarities
    FROM (
        SELECT DISTINCT rare.genre_mask, rare.year, popular.movie_index, popular.interaction_count,
               round(0.5e12 * pgrec_model.compute_genre_cosine(
                         rare.genre_mask, rare.genre_count, popular.genre_mask, popular.genre_count)
                   * (0.5 + 5::double precision / (10 + abs(rare.year - popular.year)))
                   * (popular.interaction_count + 10) / (popular.interaction_count + 20))
                   / 1e12 AS similarity
        FROM (SELECT DISTINCT genre_mask, genre_count, year, block_genres, decade
              FROM blocks WHERE interaction_count < 20) AS rare
        JOIN (SELECT *, row_number() OVER (PARTITION BY block_genres, decade
                                           ORDER BY interaction_count DESC, movie_index) AS rank
              FROM blocks) AS popular USING (block_genres, decade)
        WHERE rank <= 11
    ) AS pairs
    GROUP BY genre_mask, year
), content_pairs (movie_index, other_index, similarity, has_prior) AS (
    SELECT unnest(ARRAY[original.movie_index, other.movie_index]),
           unnest(ARRAY[other.movie_index, original.movie_index]),
           CASE WHEN other.is_full_key THEN greatest(coalesce(genre_cosine, 1), 0.25)
                WHEN genre_cosine > 0.7 AND other.year > original.year THEN genre_cosine * 0.6 END,
           other.title_stem = original.title_stem AND (genre_cosine > 0) IS NOT FALSE
               AND pgrec_model.get_bare_title(other.title)
                   NOT IN (other.title_stem, pgrec_model.get_bare_title(original.title))
               AND (other.year >= original.year OR other.year = 0
                    OR pgrec_model.get_bare_title(original.title) <> original.title_stem)
    FROM title_prefixes AS original
    JOIN title_prefixes AS other USING (prefix)
    CROSS JOIN LATERAL (
        SELECT pgrec_model.compute_genre_cosine(
            original.genre_mask, original.genre_count, other.genre_mask, other.genre_count)
    ) AS genres (genre_cosine)
    WHERE original.is_full_key AND original.movie_index <> other.movie_index
    UNION ALL
    SELECT movie_index,
           unnest((array_remove(indexes, movie_index))[1 : 10]),
           unnest(similarities[: coalesce(array_position(indexes, movie_index), 11) - 1]
                  || similarities[array_position(indexes, movie_index) + 1 :]),
           true
    FROM movies JOIN cold_start USING (genre_mask, year)
    WHERE interaction_count < 20
), interaction_counts AS MATERIALIZED (
    SELECT array_agg(interaction_count::double precision ORDER BY movie_index) AS counts FROM movies
), content_lists AS (
    SELECT movie_index,
           array_agg(other_index) AS content_neighbors,
           array_agg(similarity) AS content_similarities,
           -- The prior is larger where either movie has too few interactions to share users.
           array_agg(prior_similarity * (0.05 + 0.1 / (1 + least(
               (SELECT counts FROM interaction_counts)[movie_index],
               (SELECT counts FROM interaction_counts)[other_index])))) AS content_priors
    FROM (
        SELECT movie_index, other_index, max(similarity) AS similarity,
               coalesce(max(similarity) FILTER (WHERE has_prior), 0) AS prior_similarity
        FROM content_pairs
        WHERE other_index <> movie_index AND similarity > 0
        GROUP BY movie_index, other_index
    ) AS distinct_pairs
    GROUP BY movie_index
)
SELECT movie_index, movie_id, interaction_count, recent_activity,
       interaction_count * pgrec_model.divide_or_zero(
           sum(recent_activity::numeric) OVER (), sum(interaction_count) OVER ())
           AS expected_activity,
       -- The movies share the sample in proportion to the roots of their counts.
       least(1, (SELECT neighbor_sample FROM pgrec_model.neighbor_fit)
                / nullif(sqrt(interaction_count) * avg(sqrt(interaction_count)) OVER (), 0))
           AS sample_rate,
       damped_mean, genre_mask, genre_count,
       content_neighbors, content_similarities, content_priors
FROM movies LEFT JOIN content_lists USING (movie_index)
WITH NO DATA;

COMMENT ON FUNCTION pgrec_model.get_series_key IS 'A key that the movies of one series share.';
COMMENT ON FUNCTION pgrec_model.compute_genre_cosine IS
    'The cosine of two movies'' genres, or null if one has none.';
COMMENT ON MATERIALIZED VIEW pgrec_model.movie_features IS
    'Each movie''s genre mask, activity and content-based neighbours.';

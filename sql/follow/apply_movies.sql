-- A movie that fails --where becomes unavailable. A movie whose row is deleted is deleted.

-- Queues the set-aside interactions of these movies, whose reason may have changed.
CREATE FUNCTION pgrec_follow.enqueue_set_aside(movie_keys text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pgrec_follow.enqueue_stored_keys(
        array_agg(kind::text::pgrec_follow.source_kind), array_agg(user_key), array_agg(movie_key))
    FROM pgrec.set_aside
    WHERE movie_key = ANY (movie_keys)
    HAVING count(*) > 0;
END $$;

-- Their interactions are queued, so that those which the application still has are set aside.
CREATE FUNCTION pgrec_follow.delete_movies(movie_ids bigint[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pgrec_follow.enqueue_stored_keys(
        array_agg(stored.kind), array_agg(users.external_id), array_agg(movies.external_id))
    FROM pgrec_follow.stored_interactions AS stored
    JOIN pgrec.users ON users.user_id = stored.user_id
    JOIN pgrec.movies ON movies.movie_id = stored.movie_id
    WHERE stored.movie_id = ANY (movie_ids)
    GROUP BY stored.movie_id;

    DELETE FROM pgrec.ratings WHERE movie_id = ANY (movie_ids);
    DELETE FROM pgrec.watches WHERE movie_id = ANY (movie_ids);
    DELETE FROM pgrec.movies WHERE movie_id = ANY (movie_ids);
END $$;

-- Applies source_row.attributes to movies.attributes. A null removes its key, and other keys stay.
CREATE FUNCTION pgrec_follow.merge_attributes(stored jsonb, followed jsonb)
RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN CASE WHEN followed IS NULL THEN stored ELSE
    (stored || followed) - ARRAY(SELECT key FROM jsonb_each(followed) WHERE value = 'null') END;

CREATE FUNCTION pgrec_follow.apply_movies(
    source pgrec_follow.sources, source_rows pgrec_follow.source_row[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    deleted_ids bigint[] := ARRAY(
        SELECT movie_id FROM unnest(source_rows)
        WHERE relation_oid IS NULL AND movie_id IS NOT NULL);
BEGIN
    IF cardinality(deleted_ids) > 0 THEN
        PERFORM pgrec_follow.delete_movies(deleted_ids);
    END IF;

    INSERT INTO pgrec.movies (title, release_year, genres, attributes, available, external_id)
    SELECT coalesce(title, 'Movie ' || movie_key), release_year, coalesce(genres, '{}'),
           pgrec_follow.merge_attributes('{}', attributes), coalesce(is_included, false), movie_key
    FROM unnest(source_rows)
    WHERE relation_oid IS NOT NULL AND movie_id IS NULL
    ORDER BY length(movie_key), movie_key;

    -- A value whose column has been dropped stays as it is.
    UPDATE pgrec.movies
    SET title = CASE WHEN 'title' = ANY (source.unusable_roles) THEN movies.title
                     ELSE coalesce(item.title, 'Movie ' || item.movie_key) END,
        release_year = CASE WHEN 'year' = ANY (source.unusable_roles) THEN movies.release_year
                            ELSE item.release_year END,
        genres = CASE WHEN 'genres' = ANY (source.unusable_roles) THEN movies.genres
                      ELSE coalesce(item.genres, '{}') END,
        attributes = pgrec_follow.merge_attributes(movies.attributes, item.attributes),
        available = coalesce(item.is_included, movies.available)
    FROM unnest(source_rows) AS item
    WHERE movies.movie_id = item.movie_id;

    PERFORM pgrec_follow.enqueue_set_aside(ARRAY(
        SELECT movie_key FROM unnest(source_rows) WHERE relation_oid IS NULL OR movie_id IS NULL));
END $$;

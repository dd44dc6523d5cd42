-- Moves a trailing article to the front. The articles are those of pgrec.common.names, so that a
-- label can be typed back in. An alternative title in parentheses is left as it is. A regular
-- expression would cost more than the rest of a result row.
CREATE FUNCTION pgrec_model.move_article_to_front(title text)
RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 10 AS $$
DECLARE
    main_title text := split_part(title, ' (', 1);
    article text := split_part(main_title, ', ', -1);
BEGIN
    RETURN CASE
        WHEN article <> main_title AND article IN (
            'The', 'A', 'An', 'La', 'Le', 'Les', 'L''', 'Il', 'El', 'Los', 'Las', 'Das', 'Der')
        THEN replace(article || ' ', ''' ', '''')
             || left(main_title, -length(', ' || article))
             || substr(title, length(main_title) + 1)
        ELSE title
    END;
END $$;

CREATE FUNCTION pgrec_model.format_label(title text, release_year integer)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN title LIKE '%, %' THEN pgrec_model.move_article_to_front(title) ELSE title END
       || coalesce(' (' || release_year::text || ')', '');

CREATE VIEW pgrec_model.movie_rows AS
SELECT movie_id, title, release_year, genres, available,
       pgrec_model.format_label(title, release_year) AS label, external_id, attributes
FROM pgrec.movies;

-- A function that depended on the table's own row type would stop users from adding columns.
CREATE TYPE pgrec_model.movie_metadata AS (
    movie_id bigint,
    title text,
    release_year integer,
    genres text[],
    available boolean,
    external_id text,
    attributes jsonb
);

CREATE FUNCTION pgrec_model.get_movie(id bigint)
RETURNS SETOF pgrec_model.movie_metadata LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 AS $$
    SELECT movie_id, title, release_year, genres, available, external_id, attributes
    FROM pgrec.movies WHERE movie_id = $1
$$;

COMMENT ON FUNCTION pgrec_model.format_label IS
    'A title in natural word order, with its year: The Matrix (1999).';
COMMENT ON VIEW pgrec_model.movie_rows IS 'The columns of movies that pgrec defines, and a label.';
COMMENT ON FUNCTION pgrec_model.get_movie IS
    'One movie''s row. It returns a set so that PostgreSQL inlines it.';

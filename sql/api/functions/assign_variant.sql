-- SHA-256 gives the same choice on every platform and PostgreSQL release.
CREATE FUNCTION pgrec.assign_variant(user_id bigint, experiment text, variants text[])
RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digest constant bytea := sha256(convert_to(experiment || ':' || user_id, 'UTF8'));
    user_hash constant bigint := ('x' || left(encode(digest, 'hex'), 15))::bit(60)::bigint;
BEGIN
    IF experiment IS NULL OR array_ndims(variants) IS DISTINCT FROM 1
       OR array_position(variants, NULL) IS NOT NULL THEN
        RAISE EXCEPTION 'assign_variant needs an experiment and at least one variant, none null.'
            USING ERRCODE = 'RC004';
    END IF;
    RETURN variants[array_lower(variants, 1) + user_hash % cardinality(variants)];
END $$;

COMMENT ON FUNCTION pgrec.assign_variant IS
    'The variant of an experiment for a user: stable, evenly spread, and independent between '
    'experiments. Null for a null user_id.';

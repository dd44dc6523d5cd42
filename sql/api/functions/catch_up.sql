CREATE FUNCTION pgrec.catch_up(baselines_only boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    staleness record;
    may_build boolean := false;
    new_movie_ids bigint[];
    refitted_part text := 'nothing';
BEGIN
    PERFORM pgrec_model.require_write_privilege('catch_up');
    staleness := pgrec_model.check_staleness();
    -- If another session is building the neighbours, this one refits only the baselines.
    IF staleness.neighbors_behind AND baselines_only IS NOT TRUE THEN
        may_build := pgrec_model.lock_neighbor_build(should_wait => false);
    END IF;
    IF may_build AND NOT staleness.neighbors_due THEN
        new_movie_ids := pgrec_model.list_new_movie_ids();
    END IF;

    IF may_build AND staleness.neighbors_due THEN
        refitted_part := 'all';
    ELSIF new_movie_ids <> '{}' THEN
        PERFORM pgrec_model.add_new_movie_neighbors(new_movie_ids);
        refitted_part := 'baselines';
    -- A new snapshot makes the change log complete, and so makes the next check cheap. The
    -- checksum is null where the log has no enabled triggers, as on Citus.
    ELSIF staleness.baselines_behind OR (pgrec_model.get_trigger_checksum() IS NOT NULL
                                         AND NOT pgrec_model.is_change_log_complete()) THEN
        refitted_part := 'baselines';
    END IF;

    IF refitted_part = 'nothing' THEN
        PERFORM pgrec_model.expire_impressions();
        PERFORM pgrec_model.synchronize_tables();
    ELSE
        PERFORM pgrec_model.run_refresh(baselines_only => refitted_part = 'baselines');
    END IF;
    PERFORM pgrec_model.record_refresh_check(baselines_only IS TRUE);
    RETURN refitted_part;
END $$;

COMMENT ON FUNCTION pgrec.catch_up IS
    'Refits the parts of the model that are due, and returns which: nothing, baselines or all. '
    'It gives new movies their neighbours without a full build.';

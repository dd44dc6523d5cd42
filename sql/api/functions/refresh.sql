CREATE FUNCTION pgrec.refresh(baselines_only boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgrec_model.require_write_privilege('refresh');
    PERFORM pgrec_model.run_refresh(coalesce(baselines_only, false));
END $$;

COMMENT ON FUNCTION pgrec.refresh IS
    'Builds the neighbours and refits the baselines. baselines_only keeps the old neighbours.';

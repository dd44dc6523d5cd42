-- Citus plans each query for its parameter values, and a parallel worker cannot reach the cluster.
-- The views call these functions for each row of the coordinator's copy of `users`, which Citus
-- allows only with allow_nested_distributed_execution.
DO $$
DECLARE
    signature regprocedure;
BEGIN
    FOR signature IN
        SELECT pg_proc.oid
        FROM pg_catalog.pg_proc JOIN pg_catalog.pg_language ON pg_language.oid = prolang
        WHERE pronamespace IN ('pgrec'::regnamespace, 'pgrec_model'::regnamespace)
          AND lanname = 'plpgsql' AND (provolatile = 's' OR proname = 'log_impressions')
          AND pg_get_userbyid(proowner) = current_user
    LOOP
        EXECUTE format('ALTER FUNCTION %s PARALLEL UNSAFE RESET plan_cache_mode'
                       ' SET citus.allow_nested_distributed_execution = on', signature);
    END LOOP;
END $$

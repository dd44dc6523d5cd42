-- name: set_lock_timeout
-- Waiting in a table's lock queue would make the application wait behind this transaction.
SET LOCAL lock_timeout = '200ms';

-- name: find_table
-- The privileges are those of pgrec's owner, which is the role that reads the table afterwards.
SELECT candidate.oid, nspname::text, candidate.relname::text, owner.rolname::text,
       candidate.relkind = 'p' AS is_partitioned,
       candidate.relkind IN ('r', 'p') AND candidate.relpersistence <> 't'
           AND nspname !~ '^pgrec(_|$)' AS is_application_table,
       has_schema_privilege(owner.oid, pg_namespace.oid, 'USAGE')
           AND has_table_privilege(owner.oid, candidate.oid, 'SELECT')
           AND has_table_privilege(owner.oid, candidate.oid, 'TRIGGER') AS has_privileges,
       candidate.relrowsecurity AS has_row_security,
       owner.rolsuper OR owner.rolbypassrls
           OR (pg_has_role(owner.oid, candidate.relowner, 'USAGE')
               AND NOT candidate.relforcerowsecurity) AS bypasses_row_security,
       EXISTS (SELECT FROM pg_catalog.pg_class AS member
               WHERE member.oid = ANY (pgrec_follow.list_members(candidate.oid))
                 AND member.relkind = 'f') AS has_foreign_partition
FROM pg_catalog.pg_class AS candidate
JOIN pg_catalog.pg_namespace ON pg_namespace.oid = candidate.relnamespace
JOIN pg_catalog.pg_roles AS owner ON owner.oid = (
    SELECT relowner FROM pg_catalog.pg_class WHERE oid = 'pgrec.installation'::regclass)
WHERE candidate.oid = to_regclass(%s);

-- name: list_columns
SELECT attname::text, base.typname::text, base.typcategory::text,
       EXISTS (SELECT FROM pg_catalog.pg_index
               WHERE indrelid = attrelid AND indisprimary AND indnkeyatts = 1
                 AND indkey[0] = attnum) AS is_primary_key,
       EXISTS (SELECT FROM pg_catalog.pg_index
               WHERE indrelid = attrelid AND indkey[0] = attnum AND indpred IS NULL) AS is_indexed,
       (SELECT min(relname::text)
        FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_class ON pg_class.oid = confrelid
        WHERE conrelid = attrelid AND conkey = ARRAY[attnum]) AS referenced_table
FROM pg_catalog.pg_attribute
JOIN pg_catalog.pg_type AS declared ON declared.oid = atttypid
JOIN pg_catalog.pg_type AS base
    ON base.oid = coalesce(nullif(declared.typbasetype, 0), declared.oid)
WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped
ORDER BY attnum;

-- name: create_filter_view
-- The line break ends a comment in the condition.
CREATE TEMP VIEW pgrec_filter AS SELECT ({condition}
) IS TRUE AS is_included FROM {table};

-- name: describe_filter_view
-- With this search path, every name in the printed condition is qualified.
SET LOCAL search_path = pg_catalog, pg_temp;
SELECT substring(pg_get_viewdef(ev_class) FROM '^\s*SELECT \((.*) IS TRUE\) AS is_included\n'),
       ARRAY(SELECT attname::text
             FROM pg_depend
             JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
             WHERE classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
               AND attrelid = {table_oid}),
       -- A system column, or the whole row, which PostgreSQL prints as table.*.
       EXISTS (SELECT FROM pg_depend
               WHERE classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                 AND refobjid = {table_oid} AND refobjsubid < 0)
           OR strpos(pg_get_viewdef(ev_class), quote_ident({table_name}) || '.*') > 0
FROM pg_rewrite
WHERE ev_class = 'pg_temp.pgrec_filter'::regclass;

-- name: create_filter_index
-- PostgreSQL accepts an index predicate only if it depends on the row alone.
CREATE TEMP TABLE {copy} (LIKE {table});
CREATE INDEX ON pg_temp.{copy} ((1)) WHERE {expression};

-- name: register_source
SELECT pgrec_follow.register_source(%s, %s::oid, %s, %s, %s, %s);

-- name: attach_source
SELECT pgrec_follow.attach_source(%s);

-- name: unregister_source
SELECT pgrec_follow.unregister_source(%s);

-- name: sample_source
SELECT * FROM pgrec_follow.sample_source(%s, %s);

-- name: list_exposures
SELECT pgrec_follow.describe_exposure(reader, %s)
FROM pgrec_follow.list_unconfirmed_readers() AS reader;

-- name: list_analytics_roles
SELECT DISTINCT role_name FROM pgrec.role_access WHERE access_level = 'analytics' ORDER BY 1;

-- name: list_key_types
-- The type of the user key or the movie key in each followed table.
SELECT kind::text, type_class
FROM pgrec_follow.sources, pgrec_follow.list_columns(sources)
WHERE role = %s AND type_class IS NOT NULL;

-- name: list_attribute_keys
SELECT alias FROM pgrec_follow.sources, pgrec_follow.list_columns(sources)
WHERE kind = %s AND role = 'attribute'
ORDER BY alias;

-- name: remove_attributes
-- A movie with no external_id cannot have come from a followed table.
UPDATE pgrec.movies SET attributes = attributes - %(keys)s::text[]
WHERE external_id IS NOT NULL AND attributes ?| %(keys)s::text[];

-- name: count_id_collisions
-- Rows that were stored under a bare id which is also a key of the application's.
SELECT count(*) FROM pgrec.{stored_table} AS stored
WHERE external_id IS NULL AND {id_column} IN (SELECT {key_column} FROM {table})
  AND NOT EXISTS (SELECT FROM pgrec.{stored_table} AS keyed
                  WHERE keyed.external_id = stored.{id_column}::text);

-- name: adopt_ids
-- An explicit id is adopted even if the table lacks it, because a later write may name it. A
-- generated one is not, because the application may yet assign it to someone else.
UPDATE pgrec.{stored_table} AS stored SET external_id = {id_column}::text
WHERE external_id IS NULL
  AND ({id_column} <@ {explicit_ids} OR {id_column} IN (SELECT {key_column} FROM {table}))
  AND NOT EXISTS (SELECT FROM pgrec.{stored_table} AS keyed
                  WHERE keyed.external_id = stored.{id_column}::text);

-- name: count_missing_rows
SELECT pgrec_follow.count_missing_rows(%s);

-- name: prune_missing_rows
SELECT pgrec_follow.prune_missing_rows(%s);

-- name: count_rows_of_unknown_users
SELECT pgrec_follow.count_rows_of_unknown_users(%s);

-- name: count_stored_rows
SELECT count(*) FROM pgrec.{stored_table};

-- name: count_set_aside_by_reason
SELECT reason, count(*) FROM pgrec.set_aside WHERE kind = %s GROUP BY reason ORDER BY reason;

-- name: create_index
CREATE INDEX {concurrently}ON {table} ({columns});

-- name: list_followed
SELECT kind, source, n_waiting, n_set_aside, error FROM pgrec.followed;

-- name: find_kinds
SELECT kind::text FROM pgrec_follow.sources
WHERE kind::text = %(name)s OR followed_name = %(name)s
   OR (pgrec_follow.resolve_source(kind)).relation_oid = to_regclass(%(name)s);

-- name: can_synchronize
SELECT has_schema_privilege('pgrec_follow', 'USAGE');

-- name: list_active_kinds
SELECT pgrec_follow.list_active_kinds()::text;

-- name: repair_triggers
SELECT pgrec_follow.repair_triggers(%s);

-- name: reconcile_and_get_change_range
SELECT * FROM pgrec_follow.reconcile_and_get_change_range(%s);

-- name: apply_next_batch
SELECT pgrec_follow.apply_next_batch(%s, %s);

-- name: skip_synchronization
SET LOCAL pgrec.follow_is_synchronized = on;

-- Statements that run in a PostgreSQL database that is the source of a load.
-- A line break follows each {query}, which may end in a comment.

-- name: configure_transaction
SET TRANSACTION READ ONLY;
SET LOCAL TimeZone = 'UTC';
SET LOCAL DateStyle = 'ISO';

-- name: select_columns
SELECT {columns} FROM {table};

-- name: describe_query
SELECT * FROM ({query}
) AS source_rows LIMIT 0;

-- name: classify_types
SELECT oid::bigint,
       CASE WHEN typcategory IN ('A', 'B', 'C') OR typname IN ('json', 'jsonb') THEN 'json'
            WHEN typcategory = 'N' THEN 'number'
            ELSE 'text' END
FROM pg_catalog.pg_type
WHERE oid = ANY (%s::bigint[]::oid[]);

-- name: select_from_query
SELECT {columns} FROM ({query}
) AS source_rows ({aliases});

-- name: copy_query_result
COPY ({query}
) TO STDOUT (FORMAT csv, HEADER);

CREATE OR REPLACE VIEW pgrec.movie_neighbors AS
SELECT movie.movie_id, neighbor_id, similarity,
       movie.label, movie.external_id,
       neighbor.label AS neighbor_label, neighbor.external_id AS neighbor_external_id, n_users
FROM (SELECT movie_id, unnest(neighbor_ids) AS neighbor_id, unnest(weights) AS similarity,
             unnest(user_counts) AS n_users
      FROM pgrec_model.neighbors WHERE neighbor_type = 'similarity') AS pair
JOIN pgrec_model.movie_rows AS movie USING (movie_id)
JOIN pgrec_model.movie_rows AS neighbor ON neighbor.movie_id = neighbor_id;

COMMENT ON VIEW pgrec.movie_neighbors IS
    'Each movie''s nearest neighbours, as of their last build.';
COMMENT ON COLUMN pgrec.movie_neighbors.movie_id IS 'The movie.';
COMMENT ON COLUMN pgrec.movie_neighbors.similarity IS
    'Higher where more users like both, and where genres, series and mean ratings match.';
COMMENT ON COLUMN pgrec.movie_neighbors.neighbor_id IS 'The movie_id of a neighbour.';
COMMENT ON COLUMN pgrec.movie_neighbors.label IS 'The title in natural word order, with its year.';
COMMENT ON COLUMN pgrec.movie_neighbors.external_id IS 'The movie''s key in its source.';
COMMENT ON COLUMN pgrec.movie_neighbors.neighbor_label IS 'The neighbour''s label.';
COMMENT ON COLUMN pgrec.movie_neighbors.neighbor_external_id IS
    'The neighbour''s key in its source.';
COMMENT ON COLUMN pgrec.movie_neighbors.n_users IS
    'The sampled users who were found to like both. 0 where the similarity comes from genres, '
    'year, title or viewing order alone.';

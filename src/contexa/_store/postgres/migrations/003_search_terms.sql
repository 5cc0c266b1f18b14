-- Text is cut into other terms than before, so each workspace's next search builds its index again.
DELETE FROM contexa.search_indexes;
DELETE FROM contexa.search_texts;
DELETE FROM contexa.search_entries;
DELETE FROM contexa.search_postings;
DO $$ BEGIN
    IF to_regclass('contexa.search_vectors') IS NOT NULL THEN DELETE FROM contexa.search_vectors; END IF;
END $$;

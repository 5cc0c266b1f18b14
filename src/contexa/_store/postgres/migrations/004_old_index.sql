-- Contexa 2.0.0 kept a search index of its own, in which forgotten words would survive.
-- contexa.sources stays, empty, because 2.1.0 deletes from it when it forgets.
DROP TABLE contexa.words;
DELETE FROM contexa.sources;
DROP FUNCTION contexa.words_in, contexa.plain;

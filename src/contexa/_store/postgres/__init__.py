"""The store on PostgreSQL: the same encoded records, as `bytea` since `text` rejects NUL."""

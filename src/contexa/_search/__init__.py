"""Finding records by their words and, as an option, by their meaning.

`index_updates` brings the index up to date. A query then goes through `words`, `queries`, `ranking` and `hits`.
"""

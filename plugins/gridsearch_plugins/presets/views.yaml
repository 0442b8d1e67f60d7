# A search of a `default` index with the metadata `place` and `angle`, which also says which way to turn.
extends: default
search:
  rerankers: [{use: verification}, {use: query_expansion}, {use: view_suggestion}]

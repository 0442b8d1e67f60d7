# A search of a `default` index with the metadata `place` and `angle`, which also says which way to turn.
extends: default
search:
  rerankers:
    - {use: verification, further_guesses: true}
    - {use: query_expansion}
    - {use: pixel_check}
    - {use: view_suggestion}

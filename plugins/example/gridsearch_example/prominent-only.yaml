# The default pipeline, for objects that fill at least a twentieth of their picture.
extends: default
search:
  rerankers: [verification, query_expansion, {use: prominent, share: 0.05}]

# A quicker search of a `default` index: one view of the query, fewer features and words, a short list, and no expansion.
extends: default
search:
  features:
    sift:
      extractor: {query_features: 220, query_tilts: []}
      quantizer: {query_words: 3, query_beam: 2}
  scorers: [{use: match_information, field: words, neighbours: 10}]
  rerankers: [{use: verification, top: 50, hypotheses: 3}, {use: pixel_check, top: 0}]

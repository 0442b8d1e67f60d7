# A quicker search of a `default` index: fewer query features and words, a short list, and no expansion.
extends: default
search:
  features:
    sift:
      extractor: {query_features: 500}
      quantizer: {query_words: 4, query_beam: 3}
  scorers: [{use: match_information, field: words, neighbours: 20}]
  rerankers: [{use: verification, top: 100, hypotheses: 5}]

# Binary descriptors all the way: ORB, Hamming words and exact Hamming distances. Less accurate than `default`.
index:
  size: 800
  features:
    orb:
      extractor: {use: orb}
      quantizer: {use: k_majority, features_per_word: 256}
  fields:
    words: {use: visual_words, features: orb, cell: 24}
search:
  features:
    orb:
      extractor: {query_tilts: [1.7], query_features: 1500}
      quantizer: {query_words: 5}
  scorers: [{use: match_information, field: words}]
  localizer: {use: branch_and_bound}
  rerankers: [{use: verification}]

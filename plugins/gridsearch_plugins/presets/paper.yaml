# The grid-bundling paper to the letter: plain visual words, mutual information, the top 100, then RANSAC.
index:
  size: 800
  features:
    sift:
      extractor: {use: sift}
      quantizer: {use: hkm, features_per_word: 24}
  fields:
    words: {use: visual_words, features: sift, cell: 24}
search:
  scorers: [{use: mutual_information, field: words}]
  localizer: {use: branch_and_bound, branch: edges}
  rerankers: [{use: ransac, top: 100}]

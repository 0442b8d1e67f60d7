# Whole pictures as tf-idf vectors over a vocabulary tree, under the L1 norm, then a spatial check of the best.
index:
  size: 800
  features:
    sift:
      extractor: {use: hessian_sift, fold_polarity: true}
      quantizer: {use: vocabulary_tree}
  fields:
    words: {use: visual_words, features: sift, cell: null}
search:
  scorers: [{use: tf_idf, field: words, norm: l1}]
  localizer: {use: branch_and_bound}
  rerankers: [{use: ransac, top: 50, min_inliers: 8, match_inliers: 25}]

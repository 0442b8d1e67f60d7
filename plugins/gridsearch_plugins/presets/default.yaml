# The paper's pipeline with every stage strengthened. The most accurate preset that needs no model.
index:
  features:
    sift:
      extractor: {use: hessian_sift, fold_polarity: true, point_step: 1}
      quantizer: {use: hkm, signature_bits: 88}
  fields:
    words: {use: visual_words, features: sift, cell: 24}
search:
  trim: true
  features:
    sift:
      extractor: {query_tilts: [1.7], query_features: 1100}
      quantizer: {query_words: 5}
  scorers: [{use: match_information, field: words}]
  localizer: {use: branch_and_bound}
  rerankers: [{use: verification, further_guesses: true}, {use: query_expansion}, {use: pixel_check}]

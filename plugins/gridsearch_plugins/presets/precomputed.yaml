# The search of `default` for features that were computed elsewhere, with no scale or angle. Python adds and searches them.
index:
  keep_descriptors: true
  features:
    given:
      extractor: {use: precomputed}
      quantizer: {use: hkm, signature_bits: 128}
  fields:
    words: {use: visual_words, features: given, cell: 24}
search:
  features:
    given:
      quantizer: {query_words: 5}
  scorers: [{use: match_information, field: words}]
  localizer: {use: branch_and_bound}
  rerankers: [{use: verification, further_guesses: true}, {use: query_expansion}, {use: pixel_check}]

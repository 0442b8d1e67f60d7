# Search by outline alone, for silhouettes and cut-outs.
index:
  size: 256
  features:
    boundary: {extractor: boundary, quantizer: verbatim}
  fields:
    outline: {use: visual_words, features: boundary, cell: null}
search:
  max_size: 256
  scorers: [{use: boundary_similarity, field: outline}]
  localizer: {use: branch_and_bound}

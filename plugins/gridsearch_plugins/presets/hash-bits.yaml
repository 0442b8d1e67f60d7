# Bags of hash bits, for products that fill the picture: 80 bits a feature, and queries that fit a 1 KB packet.
index:
  size: 640
  features:
    sift:
      extractor: {use: hessian_sift, max_features: 1000}
      quantizer: {use: hash_bits, bits: 80, tables: 6, table_bits: 12}
  fields:
    words: {use: visual_words, features: sift, cell: 24}
search:
  max_size: 640
  scorers: [{use: match_information, field: words}]
  localizer: {use: branch_and_bound}
  rerankers: [{use: verification}]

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
  features:
    sift:
      extractor: {query_features: 700}
      quantizer: {query_radius: 1}
  scorers: [{use: match_information, field: words, max_distance: 300}]  # 17 of the 80 bits, squared
  localizer: {use: branch_and_bound}
  rerankers: [{use: verification}]

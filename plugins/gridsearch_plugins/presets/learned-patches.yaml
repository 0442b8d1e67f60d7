# `default`, fused with the patches of DINOv2 or another vision transformer. It needs the extra `learned`.
extends: default
index:
  features:
    patches: {extractor: learned_patches, quantizer: patch_codes}
  fields:
    patch_words: {use: bare_words, features: patches, cell: 24}
    patches: {use: payloads, features: patches, cell: null}
search:
  scorers: [{use: match_information, field: words}, {use: patch_similarity, field: patch_words}]
  rerankers:
    - {use: verification, further_guesses: true}
    - {use: query_expansion}
    - {use: patch_fusion}
    - {use: pixel_check, weight: 0.15}

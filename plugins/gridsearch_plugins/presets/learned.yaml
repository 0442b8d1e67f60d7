# `default`, fused with what a pretrained model sees in each picture and in regions of it. It needs the extra `learned`.
extends: default
index:
  features:
    regions: {extractor: {use: siglip, gives: regions}, quantizer: region_codes}
    # Patches are read only picture by picture, so one word is enough.
    grid: {extractor: {use: siglip, gives: patches}, quantizer: {use: patch_codes, features_per_word: 1000000000}}
  fields:
    region_words: {use: bare_words, features: regions, cell: null}
    regions: {use: payloads, features: regions, cell: null}
    grid: {use: payloads, features: grid, cell: null}
search:
  rerankers: {region_fusion: {use: region_fusion}}

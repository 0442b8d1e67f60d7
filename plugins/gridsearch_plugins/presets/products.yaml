# `hash-bits`, reranked by the object's outline: for products on a plain backdrop, even those with little texture.
extends: hash-bits
index:
  features:
    boundary: {extractor: boundary, quantizer: verbatim}
  fields:
    outline: {use: visual_words, features: boundary, cell: null}
search:
  features:
    boundary:
      extractor: {query_contrast: 8}  # an outline cut from clutter only misleads
  rerankers: [{use: verification}, {use: boundary}]

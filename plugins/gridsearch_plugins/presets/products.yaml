# `hash-bits`, reranked by the object's outline: for products on a plain backdrop, even those with little texture.
extends: hash-bits
index:
  features:
    boundary: {extractor: boundary, quantizer: verbatim}
  fields:
    outline: {use: visual_words, features: boundary, cell: null}
search:
  rerankers: [{use: verification}, {use: boundary}]

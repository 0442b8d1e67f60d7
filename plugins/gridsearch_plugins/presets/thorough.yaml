# A slower search of a `learned` index, which runs the model again on each undecided hit. The most accurate preset.
extends: learned
search:
  rerankers: {second_look: {use: second_look}}

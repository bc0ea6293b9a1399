# The Transformer reads the source words in the order that each classifier predicts.
# Without a GPU, set `gpus` to 0 and replace `full` by `small`.
command: [python, transformer.py, "{data}", "{seed}", "{output}", --input, reorder, --size, full]
gpus: 1
component: classifier
study:
  corpus: tatoeba-tr
  parser: spacy
  systems: [curve-2, curve-4, curve-6, curve-8, curve-10, curve-oracle]
seeds: 3

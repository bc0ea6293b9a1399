# The Transformer reads the unchanged source, and each word's predicted position as an extra input.
# Without a GPU, set `gpus` to 0 and replace `full` by `small`.
command: [python, transformer.py, "{data}", "{seed}", "{output}", --input, position, --size, full]
gpus: 1
component: classifier
study:
  corpus: tatoeba-tr
  parser: spacy
  systems: [curve-2, curve-4, curve-6, curve-8, curve-10, curve-oracle]
seeds: 3

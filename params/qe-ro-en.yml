# Quality estimation against human scores: MLQE-PE's Romanian-English translations, with GUM.
# Change source_lang to et, ne, ru or si for its other translations into English.
corpus: mlqe-pe
source_lang: ro
target_lang: en
score_columns: [model_scores]

# English to German: the 33,334 Europarl pairs of NLTK's comtrans. `target_lang: fr` gives French.
# Short held-out sentences decode quickly, so more of them fit into a first run.
corpus: comtrans
parser: spacy
tune_size: 1000
test_size: 4000
held_out_min_length: 6
held_out_max_length: 20
shared_search: true

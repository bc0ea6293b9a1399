# The component study on `europarl`'s corpus and splits.
components: all
corpus: comtrans
parser: spacy
tune_size: 1000
test_size: 4000
held_out_min_length: 6
held_out_max_length: 20
shared_search: true

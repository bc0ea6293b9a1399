# English to Arabic: News Commentary v11, from OPUS. Its lines seem to be paragraphs, so long
# ones are kept for training, and only those of a sentence's length are held out.
corpus: news-commentary
max_length: 200
held_out_max_length: 50

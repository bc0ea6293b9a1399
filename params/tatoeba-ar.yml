# English to Arabic: 30,865 short pairs by the contributors of tatoeba.org.
corpus: tatoeba-ar
parser: spacy

# English to Turkish: 141,530 short pairs by the contributors of tatoeba.org.
corpus: tatoeba-tr
parser: spacy

# English to Farsi: 31,095 verses of the World English Bible and the Old Persian Translation.
corpus: bible-fa
parser: spacy

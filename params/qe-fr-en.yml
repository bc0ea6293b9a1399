# Quality estimation on WMT13's fr-en submissions, with GUM, Sequoia and News Commentary.
# Each of segments, source_treebank, target_treebank and source that you name is not downloaded.
corpus: wmt13-fr-en

# Quality estimation on WMT13's en-fr submissions, with GUM, Sequoia and News Commentary.
# Each of segments, source_treebank, target_treebank and source that you name is not downloaded.
corpus: wmt13-en-fr

# Quality estimation on synthetic segments and treebanks. It needs nothing but the package.
corpus: qe-demo

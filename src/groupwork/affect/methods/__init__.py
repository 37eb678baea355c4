"""The classifiers of affect: the default, and the paper's."""

"""Learning algorithms that several analyses share: ordinal regression, an SVM, and the training loop."""

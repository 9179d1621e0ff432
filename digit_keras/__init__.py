"""Train, compare, explain and ship handwritten-digit classifiers with Keras."""

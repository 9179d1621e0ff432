"""The Keras parts: architectures, the optimiser and the warp."""

"""Training the network that finds the ink in a photo."""

"""One reader for the pictures that people have, then one preparation of them."""

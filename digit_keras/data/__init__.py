"""Reading pictures from the files that people have, and splitting them."""

"""Files, folders and zips: what they are named, which hold the data, and opening them."""

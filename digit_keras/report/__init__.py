"""Pages: lists of sections that a notebook displays and nbconvert renders."""

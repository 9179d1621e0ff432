"""What whole numbers add to digits: composing lines, finding them, and reading them."""

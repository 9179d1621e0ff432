"""Programs that make files for the package."""

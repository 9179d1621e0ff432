"""The one Preparation: from pictures as a source holds them to those that a network takes."""

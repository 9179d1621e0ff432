"""The Python interface. The command line and the notebooks are thin layers over it."""

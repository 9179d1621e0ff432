"""`python -m digit_keras` is the `digit-keras` command."""

from digit_keras.cli import main

if __name__ == "__main__":
    main()

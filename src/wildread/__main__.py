"""`python -m wildread`, which is how torchrun starts a training process."""

from wildread.cli.app import main

if __name__ == "__main__":
    main()

"""`python -m samewise`."""

from samewise.cli import main

if __name__ == "__main__":
    main()

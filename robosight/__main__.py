"""`python -m robosight`."""

from robosight.cli import main

if __name__ == "__main__":
    main()

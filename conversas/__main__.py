"""The installed `conversas` command. It makes the application's packages importable, and hands over to them."""

import sys

from conversas import APP_FOLDER


def main() -> None:
    # First on the path, so that another distribution's `config` or `core` cannot be imported in place of ours.
    sys.path.insert(0, str(APP_FOLDER))
    from config import cli

    cli.main()


if __name__ == "__main__":
    main()

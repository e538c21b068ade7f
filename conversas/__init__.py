"""The only top-level package that the wheel installs.

The application's packages have common names, such as `core` and `config`, which could overwrite another
distribution's files. The wheel therefore keeps them in `_app`, laid out as in a clone.
"""

from pathlib import Path

__version__ = "0.2.0"

_HERE = Path(__file__).resolve().parent
# The folder that holds the application's packages, templates, static files and translations.
APP_FOLDER = _HERE / "_app" if (_HERE / "_app").is_dir() else _HERE.parent

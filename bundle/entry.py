"""What the self-contained program runs: the `groupwork` command, with the settings that a bundle needs."""

import os
import sys

from platformdirs import user_cache_path

from groupwork.cli import main
from groupwork.cli.output import warn

# PyInstaller's launcher points this at the bundle's libraries, which the user's browser must not load.
os.environ.pop("LD_LIBRARY_PATH", None)
if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
    os.environ["LD_LIBRARY_PATH"] = original
# It also gives Matplotlib a new folder at each start, so every first report would list the fonts again.
os.environ["MPLCONFIGDIR"] = str(user_cache_path("groupwork") / "matplotlib")

try:
    main()
except ModuleNotFoundError as error:
    warn(f"This needs {error.name}, which the download leaves out. Install groupwork with uv.")
    sys.exit(2)
except SystemExit as stop:
    # After a double click the window closes with the program, before its message can be read.
    if stop.code == 2 and len(sys.argv) == 1 and sys.stdin.isatty():
        input("Press Enter to close this window.")
    raise

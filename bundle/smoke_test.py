"""Try a built folder as a teacher would, and print its size and the time to its first page.

    python bundle/smoke_test.py dist/groupwork [--listen]

With --listen it also rates a recording, for which the speech models are downloaded unless they are there.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener


def try_the_app(program: Path, home: Path) -> float:
    """Go from no arguments to a report, and quit. Returns the seconds to the first page."""
    no_browser = f'"{Path(sys.executable).as_posix()}" -c pass %s'
    environment = os.environ | {"HOME": str(home), "USERPROFILE": str(home), "BROWSER": no_browser}
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor)

    def visit(url: str, fields: dict[str, str] | None = None) -> tuple[str, str]:
        with browser.open(url, None if fields is None else urlencode(fields).encode(), 120) as page:
            return page.url, page.read().decode()

    started = time.perf_counter()
    with subprocess.Popen([program], stdout=subprocess.PIPE, env=environment, encoding="utf-8") as app:
        try:
            origin, page = visit(next(line.strip() for line in app.stdout if "/link/" in line))
            seconds = time.perf_counter() - started
            assert "Add a class" in page
            assert "javascript" in browser.open(f"{origin}static/teacher.js").headers["content-type"]
            assert "Zoë Ng" in visit(f"{origin}class-lists", {"names": "Name,Group\nZoë Ng,1\nAl Li,1"})[1]
            board, _ = visit(f"{origin}try", {})
            assert "Group 1" in visit(board.replace("/board", "/report"))[1]
            assert "Turn off other devices" in visit(f"{origin}devices/on", {})[1]
            again = subprocess.run([program], env=environment, capture_output=True, check=True, timeout=120)
            assert re.search(f"{origin}link/signin/", again.stdout.decode())
            assert "has stopped" in visit(f"{origin}quit", {})[1]
            assert app.wait(60) == 0
        finally:
            app.terminate()
    return seconds


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    program = folder / ("groupwork.exe" if os.name == "nt" else "groupwork")
    with TemporaryDirectory() as work:
        seconds = try_the_app(program, Path(work))
        listen = [option for option in sys.argv[2:] if option == "--listen"]
        subprocess.run([program, "demo", "--no-open", "--out", "demo", *listen], cwd=work, check=True)
    size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
    print(f"The app works. It takes {size / 1e6:.0f} MB, and showed its first page after {seconds:.1f} s.")


if __name__ == "__main__":
    main()

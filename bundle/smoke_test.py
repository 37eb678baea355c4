"""Try a built folder as a teacher would, and print its size and the time to its first page.

    python bundle/smoke_test.py dist/groupwork [--listen]

With --listen a table also talks to the app. The speech models are downloaded for that, unless they are there.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

STARTS, WAIT_S = 5, 900
BYTES_A_SECOND = 2 * 16_000


class Teacher:
    """A browser that has signed in to the app."""

    def __init__(self, link: str) -> None:
        self.browser = build_opener(ProxyHandler({}), HTTPCookieProcessor)
        self.origin = link.partition("/link/")[0]
        assert "Add a class" in self.visit(link)[1]

    def visit(self, url: str, sent: dict[str, str] | bytes | None = None) -> tuple[str, str]:
        """The address and text of the page that follows. With `sent`, the request is a POST."""
        body = urlencode(sent).encode() if isinstance(sent, dict) else sent
        with self.browser.open(self.origin + url.removeprefix(self.origin), body, 120) as page:
            return page.url, page.read().decode()


@contextmanager
def running(program: Path, environment: dict[str, str]) -> Iterator[Teacher]:
    """Start the program with no arguments, and afterwards press Quit."""
    with subprocess.Popen([program], stdout=subprocess.PIPE, env=environment, encoding="utf-8") as app:
        try:
            teacher = Teacher(next(line.strip() for line in app.stdout if "/link/" in line))
            yield teacher
            assert "has stopped" in teacher.visit("/quit", {})[1]
            assert app.wait(60) == 0
        finally:
            app.terminate()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


def try_the_pages(teacher: Teacher) -> None:
    script = teacher.browser.open(f"{teacher.origin}/static/teacher.js")
    assert "javascript" in script.headers["content-type"]
    assert "Zoë Ng" in teacher.visit("/class-lists", {"names": "Name,Group\nZoë Ng,1\nAl Li,1"})[1]
    board, _ = teacher.visit("/try", {})
    assert "Group 1" in teacher.visit(board.replace("/board", "/report"))[1]
    assert "Turn microphones on" in teacher.visit(board.replace("/board", "/microphones"))[1]
    assert "Turn off other devices" in teacher.visit("/devices/on", {})[1]
    teacher.visit("/devices/off", {})


def try_a_microphone(teacher: Teacher, folder: Path) -> None:
    """Send the demo's recording from a table's link, and wait for its words to reach the board."""
    [ffmpeg], [recording] = folder.rglob("ffmpeg-*"), folder.rglob("Blue table.opus")
    as_samples = ["-t", "20", "-ac", "1", "-ar", "16k", "-f", "s16le", "-"]
    sound = subprocess.check_output([ffmpeg, "-v", "quiet", "-i", recording, *as_samples])
    activity = teacher.visit("/try", {})[0].removesuffix("/board")
    teacher.visit(f"{activity}/microphones/models", {})
    wait_until(lambda: not json.loads(teacher.visit(f"{activity}/microphones/state")[1])["busy"])
    teacher.visit(f"{activity}/microphones/consent", {"given": "true"})
    link = re.findall(r"/link/table/[\w-]+/", teacher.visit(f"{activity}/microphones/on", {})[1])[0]
    started_at = time.time() - len(sound) / BYTES_A_SECOND
    for second in range(len(sound) // BYTES_A_SECOND):
        chunk = sound[second * BYTES_A_SECOND :][:BYTES_A_SECOND]
        teacher.visit(f"{link}sound?device=test&at={started_at + second}", chunk)
    wait_until(lambda: re.search(r'"words_until_s":[1-9]', teacher.visit(f"{activity}/board.json")[1]))


def main() -> None:
    folder, listen = Path(sys.argv[1]).resolve(), [option for option in sys.argv[2:] if option == "--listen"]
    program = folder / ("groupwork.exe" if os.name == "nt" else "groupwork")
    with TemporaryDirectory() as home:
        no_browser = f'"{Path(sys.executable).as_posix()}" -c pass %s'
        # The app gets a home of its own, but shares the user's downloaded models.
        models = {"HF_HOME": str(Path.home() / ".cache" / "huggingface")}
        environment = models | os.environ | {"HOME": home, "USERPROFILE": home, "BROWSER": no_browser}
        seconds = []
        for _ in range(STARTS):
            started = time.perf_counter()
            with running(program, environment):
                seconds.append(time.perf_counter() - started)
        with running(program, environment) as teacher:
            try_the_pages(teacher)
            again = subprocess.run([program], env=environment, capture_output=True, check=True, timeout=120)
            assert f"{teacher.origin}/link/signin/" in again.stdout.decode()
            if listen:
                try_a_microphone(teacher, folder)
        demo = [program, "demo", "--no-open", "--out", "demo", *listen]
        subprocess.run(demo, cwd=home, env=environment, check=True)
    size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
    print(
        f"The app works. It takes {size / 1e6:.0f} MB, and showed its first page after "
        f"{statistics.median(seconds):.2f} s (median of {STARTS} starts; the first took {seconds[0]:.2f} s)."
    )


if __name__ == "__main__":
    main()

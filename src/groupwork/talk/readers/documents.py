"""The text of a Word document, and the cues of a noScribe page."""

import html
import re

from lxml import etree

from groupwork.data.errors import InputError
from groupwork.formats.archive import Archive
from groupwork.formats.text import check_size
from groupwork.talk.readers.cues import Cue
from groupwork.talk.readers.dialogue import INLINE_TIME

MAX_DOCUMENT_BYTES = 100_000_000  # Word's markup takes up to fifty times the text.
_MAIN_PART = re.compile(r"word/document\d?\.xml")
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# noScribe wraps each segment in <a name="ts_START_END_SPEAKER">, with times in milliseconds.
_NOSCRIBE_ANCHOR = re.compile(r"ts_(\d{1,9})_(\d{1,9})(?:_(.*))?")


def word_text(data: bytes, name: str) -> str:
    """A .docx file's text: a line for each paragraph, and for each table row, with tabs between its cells.

    Tracked changes count as accepted. Comments, headers and footnotes are not read.
    """
    archive = Archive(data, name)
    damaged = InputError(f"{name} is damaged, or is not a Word document. Save it again as .docx.")
    part = next((part for part in archive.parts if _MAIN_PART.fullmatch(part.filename)), None)
    if part is None:
        raise damaged
    check_size(f"{name}, unpacked,", part.file_size, MAX_DOCUMENT_BYTES)
    try:
        root = etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        raise damaged from None
    # Tab stops are no tabs, a picture's text is no speech, and moved or deleted text is not where it stands.
    etree.strip_elements(root, "{*}pPr", "{*}drawing", "{*}pict", "{*}del", "{*}moveFrom")
    lines = []
    for block in root.iter("{*}p", "{*}tr"):
        if next(block.iterancestors("{*}tr"), None) is None:
            cells = [
                " ".join(" ".join(map(_text, cell.iter("{*}p"))).split()) for cell in block.iter("{*}tc")
            ]
            lines.append("\t".join(cells) if cells else _text(block))
    return "\n".join(lines)


def _text(paragraph: etree._Element) -> str:
    pieces = paragraph.iter("{*}t", *(f"{{*}}{tag}" for tag in _MARKS))
    return "".join(_MARKS.get(etree.QName(piece).localname) or piece.text or "" for piece in pieces)


def is_noscribe_page(text: str) -> bool:
    return bool(re.search(r"<a name=[\"']?ts_\d+_\d+", text))


def noscribe_cues(text: str) -> list[Cue]:
    """A cue for each timed segment. The speakers are read from the visible text, where people rename them."""
    root = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8"))
    cues = list[Cue]()
    for paragraph in root.iter("p"):
        timed = [(a, m) for a in paragraph.iter("a") if (m := _NOSCRIBE_ANCHOR.fullmatch(a.get("name", "")))]
        # Words that a person typed between the segments stay with the nearest one.
        for anchor, _ in timed[1:]:
            anchor.text = f"\ue000{anchor.text or ''}"
        segments = INLINE_TIME.sub("", "".join(map(str, paragraph.itertext()))).split("\ue000")
        segments = [html.escape(" ".join(segment.split()).replace(" :", ":")) for segment in segments]
        if cues and not timed and segments[0]:
            cues[-1] = cues[-1]._replace(text=f"{cues[-1].text}\n{segments[0]}")
        for (anchor, times), words in zip(timed, segments, strict=False):
            # An overlapping remark may run over several segments, of which only the first names its speaker.
            if (times[3] or "").startswith("//") and not words.startswith("//"):
                words = f"{times[3]}: {words}"
            line = anchor.sourceline if isinstance(anchor.sourceline, int) else 0
            cues.append(Cue(line, "", int(times[1]) / 1000, int(times[2]) / 1000, words))
    return cues

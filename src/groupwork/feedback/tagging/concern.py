"""Comments that may tell of harm or distress, so that a person looks. A match is no finding about anyone."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from groupwork.feedback.tagging.themes import meanings
from groupwork.feedback.text import plain, sentences
from groupwork.learning.cache import Vectors

# The cosine to a worrying example, and by how much it must pass that to any everyday one.
NEAR, AHEAD = 0.3, 0.05
_SELF = r"my ?self"
_NOT = r"(\w+n'?t|not|cannot|never|no longer)"
_WORDS = re.compile(
    # Unfair treatment, and harm from others.
    r"\b(\w*bull(y|ie[sd]|ying)|harr?ass?\w*|racis[mt]s?|racial\w*|sexis[mt]|sexual\w*|homophob\w*"
    r"|transphob\w*|slurs?|discriminat\w*|abus(e[sdr]?|ive|ing)|assault\w*|threat\w*|unsafe|not safe"
    rf"|{_NOT} (feel|felt) safe|violen\w*|humiliat\w*|belittl\w*|insult(s|ed|ing)?|inappropriate\w*"
    r"|rap(e[sd]?|ing|ist)|molest\w*|stalk(s|ed|ers?|ing)?|grop(e[sd]?|ing)|groom(ed|ing)|blackmail\w*"
    r"|nudes?|naked|(had|have|having|for) sex|spiked|drugged|(a|his|her) (knife|gun|weapon)"
    r"|(touch|hit|beat|slap|punch|kick|chok|strangl|grab|kiss|hurt|attack|shov)[bpt]?(e?s|ed|ing)? me"
    r"|pushed me|(beaten|beat(s|ing)? \w+) up|(touch|strok|rubb?|squeez)(e?s|ed|ing)? (my|her|his)"
    r" (legs?|thighs?|knees?|body|hair|chest|breasts?|butt|bum|bottom|waist|back|neck|private"
    r"|shoulders?|arms?|hands?|face|hips?|bra|skirt)|^(please |some(one|body) )*help me( please)?(?=\W*$)"
    r"|(messag|text|dm)(e?s|ed|ing) me (late )?at night"
    r"|follow(s|ed|ing) me|call(s|ed|ing)? me names"
    r"|(yell|shout|scream|laugh)\w* at (me|us|students?|people)|(ma[kd]es?|making) fun of|pick(s|ed|ing) on"
    # Harm to oneself, and distress.
    rf"|suicid\w*|self.?harm\w*|(kill|hurt|harm|cut|hang|burn|starv|hat|unaliv)t?(e|e?d|ing)? {_SELF}|kms"
    r"|overdos\w*|(want(s|ed|ing)? to|wanna) (die|disappear|be dead)|better off (dead|without me)"
    r"|(end|tak|took)(e|en|ed|ing)? (it all|my (own )?life)|wish(ed)? i( was| were| had|'d) (dead|never)"
    rf"|{_NOT} (want to|wanna) (live|be alive|exist|wake up|be here any ?more)|worth living"
    r"|(no (point|reason)|nothing) (in |to )?(living|live)|hate my life|(i'?m|i am|feel\w*|felt) worthless"
    r"|(can ?not|can'?t|couldn'?t) (cope|go on|(take|do|handle|bear) (it|this) any ?more)|hopeless"
    r"|panic attacks?|depress(ed|ion)|anxiety|mental health|(mental|nervous) breakdowns?|eating disorder"
    r"|anorexi\w*|bulimi\w*|homeless|(scared|afraid|terrified) (of|to (come|go))|cr(y|ies|ied|ying)"
    r"|in tears|drop(ping)? out"
    # Access.
    r"|disabilit\w*|disabled|dyslexi\w*|wheelchair|deaf|hard of hearing|adhd|autis\w*|screen reader)\b"
)
# "Too fast for me" speaks of the lesson, not of its writer.
_OF_ONESELF = re.compile(r"\b(i|im|ive|(?<!fast for )(?<!slow for )(?<!quick for )me|my|myself)\b")


def words_of_concern(text: str) -> list[str]:
    return list(dict.fromkeys(found[0] for found in _WORDS.finditer(plain(text))))


def of_concern(texts: Sequence[str], praise: Sequence[bool]) -> list[bool]:
    """Whether each text has words of concern, or says of its writer much what a worrying example says.

    Texts that are plainly `praise` are searched for the words alone, which spares most of the encoding.
    """
    found = [bool(words_of_concern(text)) for text in texts]
    personal = [
        (i, sentence)
        for i, text in enumerate(texts)
        if not found[i] and not praise[i]
        for sentence in sentences(text)
        if _OF_ONESELF.search(plain(sentence))
    ]
    if personal:
        vectors = meanings([sentence for _, sentence in personal])
        worrying, everyday = ((vectors @ examples.T).max(axis=1) for examples in _examples())
        for at in np.flatnonzero((worrying >= NEAR) & (worrying >= everyday + AHEAD)):
            found[personal[at][0]] = True
    return found


@cache
def _examples() -> tuple[Vectors, Vectors]:
    listed = tomllib.loads(files(__package__).joinpath("concern.toml").read_text(encoding="utf-8"))
    return meanings(listed["worrying"]), meanings(listed["everyday"])

"""The ready coder's features: English turns of phrase and function words, which do not depend on the subject.

Text is normalised first, so that a typed chat, a careful transcript and a speech recogniser's output give the
same features. The shipped weights depend on every pattern here: refit them after any change.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from groupwork.learning.cache import Vectors
from groupwork.talk.coding.features import Utterance

# Applied in order to lower-case text. A sentence ends up on a line of its own.
_NORMALISATION = {
    r"\([^)]*\)|\[[^\]]*\]": " ",
    "['\u2019]": "",
    r"\b(?:m+|uh)[- ]?h(?:u?m+|uh)\b": "mhm",
    r"[.?!|;]+(?:\s|$)": "\n",
    r"[^\w\n]+": " ",
    r"\s*\n\s*": "\n",
    r"\b\w*\d\w*\b": "0",
    r"\b(?:um+|uh+|er+m?|hm+|mm+|ah+|eh|huh)\b": "um",
    r"\b(?:yeah+|yea|yep|yup|ya|yah|yes+)\b": "yes",
    r"\b(?:ok+|kay|okey|alright|all right)\b": "okay",
    r"\b(?:nope|nah|no+)\b": "no",
    r"\b(?:dunno|idk)\b": "dont know",
    r"\bdo not\b": "dont",
    r"\bcannot\b": "cant",
    r"\bgonna\b": "going to",
    r"\bwanna\b": "want to",
    r"\blet us\b": "lets",
}
_MARKERS = (
    r"^(?:(?:so|and|but|okay|well|um|oh|then|wait|hey|also|or|yes|now|guys|right|like|actually|i mean)\b ?)*"
)
_START = r"^(?:(?:oh|um|well|so|and) )*"
_AUXILIARY = (
    r"(?:is|are|am|was|were|do|does|did|can|could|should|shall|would|will|have|has"
    r"|(?:is|are|do|does|did|ca|could|should|would|wo|was|have)nt)"
)
_PERSON = r"(?:i|you|u|we|they|he|she|anyone|anybody|everyone|everybody|someone|somebody|yall)"
_VERB_THEN_THING = (
    r"(?:is|are|was|were|does|did|would|should|will|isnt|doesnt|wouldnt)"
    r" (?:it|that|this|there|the|these|those|your|our|all|any)"
)
_WH = r"(?:what|whats|which|who|whos|why|how|hows|where|wheres)"
_NEGATION = r"(?:not|never|dont|doesnt|didnt|isnt|arent|cant|wont|wouldnt|shouldnt|couldnt|wasnt)"
# ^ and $ stand for the start and end of a sentence, \A and \z for those of the utterance.
PHRASES = {
    "opens with a verb and subject": rf"{_MARKERS}(?:{_AUXILIARY} {_PERSON}|{_VERB_THEN_THING})\b",
    "opens with an auxiliary": rf"{_MARKERS}(?:is|are|was|were|does|did|can|could|should|would|has)\b",
    "opens with a question word": rf"{_MARKERS}{_WH}\b",
    "verb before a person": rf"\b{_AUXILIARY} {_PERSON}\b",
    "verb before a listener": rf"\b{_AUXILIARY} (?:you|u|we|anyone|anybody|yall)\b",
    "verb before a thing": r"\b(?:is|isnt|are|does|was) (?:it|there|this|that)\b",
    "question word": rf"\b{_WH}\b",
    "question word and verb": rf"\b{_WH} (?:\w+ )?(?:{_AUXILIARY}|about|if)\b",
    "question tag": r"\w (?:right|correct|isnt it|is it|or|or not|or what|dont you|yes)$",
    "anyone": r"\b(?:anyone|anybody|any|thoughts)\b",
    "you": r"\b(?:you|your|youre)\b",
    "yes": rf"{_START}(?:yes|sure|right|exactly|true|correct|agreed?|same|mhm|definitely|absolutely|indeed"
    r"|totally|of course)\b",
    "okay": rf"{_START}(?:okay|k|cool|fine|good|great|perfect|got it|gotcha|awesome|lovely|wonderful"
    r"|brilliant|excellent|fantastic)\b",
    "yes at the start": r"\A(?:oh |um )?(?:yes|okay)\b",
    "yes within": r"\w (?:yes|okay)\b",
    "yes at the end": r"\b(?:yes|okay)\z",
    "approval": r"\b(?:(?:i|we|also|totally|all) agree|agreed|sounds (?:good|great|right|like a)|makes sense"
    r"|(?:me|mine) too|(?:good|great|nice) (?:idea|point|call|one)|(?:think|believe|guess) so|works for me"
    r"|(?:youre|thats|is|are) (?:right|true|correct|fine|good)|lets do (?:it|that)|i see|got (?:it|you)|same"
    r"|as well|(?:like|with) that|that works|fair|understood|i understand|confirmed|will do|copy that|roger"
    r"|gotcha)\b",
    "no": rf"{_START}no\b",
    "no or not after markers": rf"{_MARKERS}(?:no|not)\b",
    "no and a clause": r"\bno (?:no|but|because|i|its|thats|we|you|it)\b",
    "harmless no": r"\b(?:no (?:problem|worries|idea|clue)|oh no|why not|not (?:a )?bad"
    r"|dont (?:know|mind|care))\b",
    "objection": r"\b(?:disagree|dont (?:really )?(?:think|agree|like|see)|wrong|doubt|impossible"
    r"|not (?:right|true|correct|really|necessarily|exactly|convinced|so sure|possible|going to work)"
    r"|(?:wont|doesnt|wouldnt) (?:work|make))\b",
    "but": r"^(?:(?:oh|um|well|yes|okay|no|true|maybe|right) )*but\b",
    "yes but": r"^(?:\w+ )?(?:yes|okay|true|maybe|right|no) (?:um )?but\b",
    "well": r"^(?:um )?(?:well|actually)\b",
    "negation": rf"\b{_NEGATION}\b",
    "that is not": rf"{_MARKERS}(?:(?:that|it|you|we|they|this)(?:s|re| is| are| will| would)?"
    rf" (?:just |still |really )?(?:{_NEGATION}|too)|dont)\b",
    "reservation": r"\b(?:though|instead|rather|problem|mistake|opposite|too \w+)\b",
    "courtesy": r"\b(?:hi|hello|hey|bye|goodbye|thanks|thank|sorry|welcome|lol|haha\w*|oops|whoops|my bad"
    r"|good luck|good job|well done|nice|wow|gosh|god|damn|shoot)\b",
    "only fillers": r"\A(?:(?:oh|um|well|so|and|but|or)\b\s?)*\z",
    "only function words": r"\A(?:(?:well|and|but|the|its|that|thats|this|you|they|then|just|like|know|mean"
    r"|because|there|with|for|\w{1,2})\b\s?)*\z",
    "breaks off": r"\b(?:the|a|and|but|so|of|to|um|if|i|we|its|because|with)$",
    "proposal": r"\b(?:i think|maybe|we (?:should|could|can|need|have to)|i would|id|ill|i will|going to"
    r"|need to)\b",
    "lets": r"\blets\b",
    "inference": r"\b(?:because|since|if|so that|means|then)\b",
    "invitation": r"\b(?:what (?:do|did|does|would) (?:you|u|everyone|everybody|yall|we)(?: guys| all)?"
    r" (?:think|pick|choose|say)|(?:what|how) about you|your (?:turn|idea|go)|who wants|go ahead"
    r"|any (?:other |more )?(?:ideas?|thoughts|questions|comments|suggestions)"
    r"|(?:anyone|anybody|anything) else)\b",
    "the whole group": r"\b(?:everyone|everybody|we all|you all|all of (?:us|you)|guys|each|together|team)\b",
    "procedure": r"\b(?:move on|moving on|next|start|started|begin|finish|ready|done|decide|decision|vote"
    r"|plan|focus|hurry|minutes?|time|turns?|first|sum up|recap|back to|listen|come on|submit|split"
    r"|divide up)\b",
    "request": r"\b(?:(?:can|could|would|will) (?:you|someone|somebody)|please|if you (?:want|can|could)"
    r"|i need (?:you|help|your)|you (?:should|need to|can)|help me)\b",
    "imperative": rf"{_MARKERS}(?:you )?(?:go|come|let|tell|give|take|put|write|read|look|show|stop|keep"
    r"|make sure|do the|hold|check|get|help|follow|pass)\b",
}
FUNCTION_WORDS = """a about actually agree all also and are at be because but can cant could did do does
    doesnt dont for get go good got have he here how i idea if ill im in is isnt it its just know let lets
    like look maybe me mean mhm my need no not now of oh okay on one or our really right say see she should
    so sorry sure that thats the then there they think this to too try um up us wait want was we well were
    what whats which who why will with wont work would yes you your youre""".split()  # noqa: SIM905
# "So" is left out, since it opens any kind of utterance.
GIVES_REASON = (
    r"\b(?:because|cos|cause|since|so that|therefore|thats why"
    r"|(?:that|which|this) means|otherwise)\b"
)
_SHORT_WORDS = 3


def normalised(text: pl.Expr) -> pl.Expr:
    """Lower-case words with no punctuation, a sentence to a line, and "yep" and the like spelt one way."""
    text = text.str.to_lowercase()
    for pattern, replacement in _NORMALISATION.items():
        text = text.str.replace_all(pattern, replacement)
    return text.str.strip_chars()


def match_phrases(texts: Sequence[str]) -> pl.DataFrame:
    """A row for each text, with a boolean column for each of `PHRASES`.

    `words` has its normalised words, and `content` those after the opening discourse markers, such as "so".
    """
    text, flat = pl.col("text"), pl.col("text").str.replace_all("\n", " ")
    content = flat.str.replace(_MARKERS, "").str.replace_all(r"\bum\b", "")
    return (
        pl.DataFrame({"text": texts}, {"text": pl.String})
        .select(normalised(text), question_mark=text.str.contains("?", literal=True))
        .select(
            "question_mark",
            *(text.str.contains(f"(?m){pattern}").alias(name) for name, pattern in PHRASES.items()),
            words=text.str.extract_all(r"\S+"),
            content=content.str.extract_all(r"\S+"),
        )
    )


def phrase_features(utterances: Sequence[Utterance]) -> Vectors:
    """(utterances, features): each one's phrases, length and function words, and how it follows the last."""
    texts = dict.fromkeys(text for one in utterances for text in (one.text, one.before, one.after))
    row, matches = {text: i for i, text in enumerate(texts)}, match_phrases(list(texts))
    own = matches[[row[one.text] for one in utterances]]
    before = matches[[row[one.before] for one in utterances]]
    after = matches[[row[one.after] for one in utterances]]
    follows_other, precedes_other, punctuated = np.array(
        [
            (bool(u.before) and not u.same_before, bool(u.after) and not u.same_after, u.punctuated)
            for u in utterances
        ]
    ).T[:, :, None]

    def of(table: pl.DataFrame, *columns: pl.Expr | str) -> Vectors:
        return table.select(**{str(i): c for i, c in enumerate(columns)}).to_numpy().astype(np.float32)

    words, content, has = pl.col("words").list.len(), pl.col("content").list.len(), pl.any_horizontal
    phrases, asked = of(own, *PHRASES), of(own, "question_mark")
    question = has("question_mark", "opens with a verb and subject", "opens with a question word")
    replies_to = [question, content > _SHORT_WORDS, content == 0, has("negation"), has("proposal", "lets")]
    lengths = [words.clip(0, 20).log1p() - 2, content.clip(0, 20).log1p() - 1.5, words == 1, words <= 3]
    lengths += [content == 0, content == 1, content <= _SHORT_WORDS, content >= 7]
    opener = pl.col("content").list.first()
    return np.hstack(
        [
            phrases,
            phrases * of(own, content <= _SHORT_WORDS),
            of(own, *lengths),
            asked,
            punctuated * (1 - asked),
            0.3 * of(own, *(pl.col("words").list.contains(word) for word in FUNCTION_WORDS)),
            0.3 * of(own, *(opener.eq_missing(word) for word in FUNCTION_WORDS)),
            0.5 * follows_other,
            0.5 * follows_other * of(before, *replies_to),
            0.5 * precedes_other * of(after, has("yes", "no or not after markers"), "okay"),
        ],
        dtype=np.float32,
    )

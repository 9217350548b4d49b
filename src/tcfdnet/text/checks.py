"""What makes a description unfit for the dictionary. The rules read English words, not meaning."""

import re
from collections.abc import Container

from tcfdnet.text.dictionary import VIEWS, Dictionary
from tcfdnet.walk import Modality

MAX_TOKENS = 64  # SigLIP's context. CLIP's is 77.
HEADING_TOKENS = 12  # Room that a raw description must leave for its view.


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


SENSOR_WORDS = {
    Modality.CAMERA: _any_word(r"cameras?|silhouettes?|binary|masks?|white|cut-?outs?|stencils?"),
    Modality.LIDAR: _any_word(
        r"lidar|lasers?|scan(?:s|ner|ned)?|point[ -]clouds?|(?:depth|range)[ -](?:image|map)s?|red|blue"
    ),
}
IDENTITY_WORDS = _any_word(
    r"m[ae]n|wom[ae]n|male|female|boy|girl|lady|child|he|she|his|her|young|elderly|obese|overweight"
)
# Phrases rather than bare words, since "the front leg" and "the left arm" give no heading.
TOWARD = _any_word(r"approach\w*|frontal|head-on|oncoming|towards? the (?:camera|sensor|lidar|viewer)")
AWAY = _any_word(r"(?:walk|mov|head|go)\w* (?:\w+ )?away|reced\w*|retreat\w*|depart\w*|(?:rear|back) view")
RIGHTWARD = _any_word(r"rightwards?|(?:to|towards?|facing|heading)[ -](?:the )?right")
LEFTWARD = _any_word(r"leftwards?|(?:to|towards?|facing|heading)[ -](?:the )?left")
HEADINGS: dict[str | None, set[re.Pattern[str]]] = {
    None: set(),
    "000": {TOWARD},
    "045": {TOWARD, RIGHTWARD},
    "090": {RIGHTWARD},
    "135": {AWAY, RIGHTWARD},
    "180": {AWAY},
    "225": {AWAY, LEFTWARD},
    "270": {LEFTWARD},
    "315": {TOWARD, LEFTWARD},
}


def estimate_tokens(text: str) -> int:
    """A high estimate that needs no download: a token for every four letters and for every other byte."""
    start_and_end = 2
    return len(re.findall(rb"[A-Za-z]{1,4}|\S", text.encode())) + start_and_end


def wording(text: str) -> str:
    """The text without case or punctuation, which the towers' tokenizers largely discard."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def fault(text: str, modality: Modality, seen: Container[str]) -> str | None:
    """Why `text` belongs in no dictionary, if so. `seen` holds the `wording` of earlier entries."""
    if (tokens := estimate_tokens(text)) > MAX_TOKENS:
        return f"is too long for the text tower (up to {tokens} tokens; the limit is {MAX_TOKENS})"
    if word := SENSOR_WORDS[modality.other].search(text):
        return f"describes the other sensor ({word[0]!r})"
    if word := IDENTITY_WORDS.search(text):
        return f"says who the walker is ({word[0]!r})"
    if wording(text) in seen:
        return "repeats an earlier description"
    return None


def reply_fault(text: str, modality: Modality, view: str | None, seen: Container[str]) -> str | None:
    """As `fault`, but a language model must also name the sensor and the heading that it was asked for.

    That drops refusals and chatter too. `view` is None for a raw description, which has no heading yet.
    """
    if len(text.split()) < 5 or not text.isprintable():
        return "is not a whole sentence"
    if found := fault(text, modality, seen):
        return found
    if not SENSOR_WORDS[modality].search(text):
        return f"does not say how the {modality} shows the walker"
    named = {heading for heading in (TOWARD, AWAY, RIGHTWARD, LEFTWARD) if heading.search(text)}
    if named != HEADINGS[view]:
        return "does not keep to the direction that was asked for" if view else "gives a direction of walking"
    if view is None and estimate_tokens(text) > MAX_TOKENS - HEADING_TOKENS:
        return "is too long to take a view"
    return None


def find_problems(dictionary: Dictionary) -> list[str]:
    """One line for each unfit entry, and for each modality and view that has none."""
    problems = []
    seen: set[str] = set()
    for number, entry in enumerate(dictionary.entries, start=1):
        if found := fault(entry.text, entry.modality, seen):
            problems.append(f"Entry {number} ({entry.modality} {entry.view}) {found}: {entry.text[:80]!r}")
        seen.add(wording(entry.text))
    covered = {(entry.modality, entry.view) for entry in dictionary.entries}
    return problems + [
        f"No entry for {modality} {view}." for modality in Modality for view in VIEWS if (modality, view) not in covered
    ]

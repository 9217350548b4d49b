"""Build a dictionary by conversation (Sec. 3.3): each round, a raw description per sensor, then its views."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec

from tcfdnet.errors import TcfdnetError
from tcfdnet.files import refuse_existing
from tcfdnet.progress import with_progress
from tcfdnet.text.chat import Chat, Endpoint
from tcfdnet.text.checks import reply_fault, wording
from tcfdnet.text.dictionary import (
    FORMAT_VERSION,
    VIEWS,
    Caption,
    Dictionary,
    Origin,
    read_document,
    write_document,
)
from tcfdnet.text.prompt import Message, Prompt, load_prompt
from tcfdnet.walk import Modality

log = logging.getLogger(__name__)

MAX_ROUNDS = 100
ROUND = [(modality, view) for modality in Modality for view in VIEWS]


class Draft(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A build so far. Its fields differ from a dictionary's, so that it cannot be taken for one."""

    version: int = FORMAT_VERSION
    provenance: Origin
    accepted: list[Caption]


def build_dictionary(out: Path, server: Endpoint, *, rounds: int = 16, attempts: int = 8) -> Dictionary:
    """Write 2 x 8 x `rounds` entries to `out`, asking up to `attempts` times for each.

    Every accepted reply is saved beside `out`, and a later call goes on from there.
    """
    if not (1 <= rounds <= MAX_ROUNDS and attempts >= 1):
        raise TcfdnetError(f"Rounds must be 1 to {MAX_ROUNDS}, and attempts at least 1.")
    if out.is_dir():
        raise TcfdnetError(f"{out} is a folder. Name a file, such as {out / 'dictionary.json'}.")
    refuse_existing(out)
    prompt = load_prompt()
    draft_path = out.with_name(out.name + ".unfinished")
    draft = _open_draft(draft_path, server.model, prompt)

    with closing(Chat(server)) as chat:
        author = _Author(chat, prompt, draft, draft_path, attempts)
        try:
            for position in with_progress(range(len(draft.accepted), rounds * len(ROUND)), "Writing"):
                author.add_entry(position)
        except TcfdnetError as error:
            if not draft_path.exists():
                raise
            raise TcfdnetError(
                f"{error} {len(draft.accepted)} entries are kept in {draft_path}: run again to go on."
            ) from None

    # Whole rounds only, and all of them, even if an earlier call asked for more than this one.
    finished = draft.accepted[: len(draft.accepted) // len(ROUND) * len(ROUND)]
    entries = tuple(sorted(finished, key=lambda entry: (entry.modality, entry.view)))
    dictionary = Dictionary(origin="model-written", provenance=draft.provenance, entries=entries)
    write_document(out, dictionary)
    draft_path.unlink()
    return dictionary


def _open_draft(path: Path, model: str, prompt: Prompt) -> Draft:
    fresh = Origin(model, msgspec.to_builtins(prompt, str_keys=True), {each: [] for each in Modality})
    if not path.exists():
        return Draft(provenance=fresh, accepted=[])
    draft = read_document(path, Draft)
    if (draft.provenance.model, draft.provenance.prompt) != (fresh.model, fresh.prompt):
        raise TcfdnetError(
            f"{path} was begun with another model or prompt (model {draft.provenance.model!r}). "
            "Go on with those, or choose another output."
        )
    log.info("Going on from the %d entries in %s.", len(draft.accepted), path)
    return draft


class _Author:
    """Adds checked replies to a draft, saving after each."""

    def __init__(self, chat: Chat, prompt: Prompt, draft: Draft, path: Path, attempts: int) -> None:
        self.chat, self.prompt, self.draft, self.path, self.attempts = chat, prompt, draft, path, attempts
        examples = [example for sensor in prompt.sensors.values() for example in sensor.examples]
        self.seen = {
            wording(text)
            for text in (
                *(text for example in examples for text in (example.raw, example.caption)),
                *(text for texts in draft.provenance.raw.values() for text in texts),
                *(entry.text for entry in draft.accepted),
            )
        }

    def add_entry(self, position: int) -> None:
        round_index, place = divmod(position, len(ROUND))
        modality, view = ROUND[place]
        raw = self.draft.provenance.raw[modality]
        if len(raw) <= round_index:
            raw.append(self._ask(partial(self.prompt.for_raw, modality, raw), modality, None))
            write_document(self.path, self.draft, overwrite=True)
        text = self._ask(partial(self.prompt.for_view, modality, raw[round_index], view), modality, view)
        self.draft.accepted.append(Caption(modality, view, text))
        write_document(self.path, self.draft, overwrite=True)

    def _ask(self, compose: Callable[[list[str]], list[Message]], modality: Modality, view: str | None) -> str:
        label = f"{modality} {view or 'raw'}"
        faults: list[str] = []
        while len(faults) < self.attempts:
            text = self.chat.ask(compose(faults))
            fault = reply_fault(text, modality, view, self.seen) if text else "is empty, malformed or cut short"
            if fault is None:
                self.seen.add(wording(text))
                return text
            log.info("Dropped a reply for %s that %s: %r", label, fault, text[:120])
            faults.append(fault)
        raise TcfdnetError(
            f"No usable reply for {label} in {self.attempts} attempts: the last "
            f"{faults[-1]}. See --attempts, --temperature and --max-tokens."
        )

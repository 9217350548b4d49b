"""Rank-1 on people held out of training, and the cohort that a model carries."""

import numpy as np

from tcfdnet.data.clips import rendition_for
from tcfdnet.data.store import Entry, Store
from tcfdnet.inference import Recognizer
from tcfdnet.walk import Modality, direction

MAX_VALIDATION_WALKS = 2000
COHORT_PEOPLE = 512


def hold_out(entries: list[Entry], people: int) -> tuple[list[Entry], list[Entry]]:
    """Split the training walks into those to learn from and those to validate on, whatever the seed."""
    subjects = sorted({entry.subject for entry in entries})
    count = min(people, len(subjects) // 5)
    held = set(np.random.default_rng(0).permutation(subjects)[: count if count > 1 else 0].tolist())
    return [e for e in entries if e.subject not in held], [e for e in entries if e.subject in held]


def validate(model: Recognizer, store: Store, entries: list[Entry]) -> dict[str, float]:
    """Each person's first walk is the gallery and their others are probes, so that any dataset will do."""
    vectors, walks = {}, {}
    for modality in Modality:
        kind = rendition_for(model.config, modality)
        walks[modality] = [entry for entry in entries[:MAX_VALIDATION_WALKS] if kind in entry.spans]
        vectors[modality] = model.embed_packed(store, walks[modality], modality)
    rank1 = {}
    for modality in Modality:
        probes, gallery = walks[modality], walks[modality.other]
        first = {entry.subject: row for row, entry in reversed(list(enumerate(gallery)))}
        rows = [row for row, e in enumerate(probes) if e.subject in first and e is not gallery[first[e.subject]]]
        if rows:
            distances = model.distance(vectors[modality][rows], vectors[modality.other][list(first.values())])
            right = np.array(list(first))[distances.argmin(axis=1)] == [probes[row].subject for row in rows]
            rank1[direction(modality, modality.other)] = 100 * float(right.mean())
    return rank1


def embed_cohort(model: Recognizer, store: Store, entries: list[Entry], most: int) -> dict[Modality, np.ndarray]:
    """One walk each of some training people, against whom a probe's scores can be normalised."""
    kinds = {rendition_for(model.config, modality) for modality in Modality}
    first = {entry.subject: entry for entry in reversed(entries) if kinds <= entry.spans.keys()}
    # Drawn at random, since neighbouring ids are often alike: one family, or one day's recording.
    walks = list(first.values())
    chosen = [walks[row] for row in np.random.default_rng(0).permutation(len(walks))[: min(most, COHORT_PEOPLE)]]
    return {modality: model.embed_packed(store, chosen, modality) for modality in Modality} if chosen else {}

"""Rank-1 on people held out of training."""

import numpy as np

from tcfdnet.data.clips import rendition_for
from tcfdnet.data.sampler import sides_of
from tcfdnet.data.store import Entry, Store
from tcfdnet.inference import Recognizer
from tcfdnet.scoring.ranking import Ranks, rank_matches
from tcfdnet.walk import direction

MAX_VALIDATION_WALKS = 2000


def hold_out(entries: list[Entry], people: int) -> tuple[list[Entry], list[Entry]]:
    """Split the training walks into those to learn from and those to validate on, whatever the seed."""
    subjects = sorted({entry.subject for entry in entries})
    count = min(people, len(subjects) // 5)
    held = set(np.random.default_rng(0).permutation(subjects)[: count if count > 1 else 0].tolist())
    return [e for e in entries if e.subject not in held], [e for e in entries if e.subject in held]


def validate(model: Recognizer, store: Store, entries: list[Entry]) -> dict[str, float]:
    """Each person's first walk is the gallery and their others are probes, so that any dataset will do."""
    sensors, vectors, walks = sides_of(model.config), {}, {}
    for modality in dict.fromkeys(sensors):
        kind = rendition_for(model.config, modality)
        walks[modality] = [entry for entry in entries[:MAX_VALIDATION_WALKS] if entry.offers(kind)]
        vectors[modality] = model.embed_packed(store, walks[modality], modality)
    rank1 = {}
    for probe, enrolled in sensors, sensors[::-1]:
        probes, gallery = walks[probe], walks[enrolled]
        first = {entry.subject: row for row, entry in reversed(list(enumerate(gallery)))}
        rows = [row for row, e in enumerate(probes) if e.subject in first and e is not gallery[first[e.subject]]]
        if probe is enrolled:  # where there are other views, the same one would flatter
            rows = [row for row in rows if probes[row].view != gallery[first[probes[row].subject]].view] or rows
        if rows:
            distances = model.distance(vectors[probe][rows], vectors[enrolled][list(first.values())])
            matches = np.array([probes[row].subject for row in rows])[:, None] == np.array(list(first))
            rank1[direction(probe, enrolled)] = 100 * float(
                np.mean(Ranks(*rank_matches(distances, matches)).first == 1)
            )
    return rank1

"""What the tables' headings mean. A table is followed by the meaning of each one that it uses."""

from collections.abc import Iterable

MEANINGS = {
    "Probes": "The walks to identify. Each searches the gallery, which holds the known people's walks.",
    "Rank-1": "The share of probes whose own person came first.",
    "95% CI": "The range of rank-1 over 95% of redraws of the test people. It leaves out luck in training.",
    "Rank-5": "The share whose own person was among the first five.",
    "Rank-10": "Likewise, among the first ten.",
    "mAP": "Mean average precision: 100 if all of a probe's true matches come before anyone else's.",
    "mINP": "Mean inverse negative penalty: a probe's true matches, as a share of all up to the last of them.",
    "Chance": "The rank-1 of a random guess.",
    "Other views": "All probes again, with the gallery walks from each one's own view taken out.",
    "Same view": "Probes and gallery from one view, which Overall leaves out.",
    "EER": "Equal error rate: of pairs of walks, the share judged wrongly where both kinds of error are as common.",
    "FNIR": "False negative identification rate: the share of known people's searches that miss them. Lower is better.",
    "FPIR": "False positive identification rate: the share of strangers' searches that name someone.",
    "Enrolled": "The people in each gallery.",
    "Calibrated": "Whether the gallery first learned its threshold from other labelled people.",
    "Named rightly": "Of enrolled people's searches, those given the right name.",
    "Named wrongly": "Of those searches, the ones given someone else's name.",
    "Strangers named": "Of strangers' searches, those given a name.",
    "Worst gallery": "Strangers named, in the gallery that named the most.",
    "Refused": "Of all searches, those whose walk was too poor to judge.",
    "Gain": "Points of rank-1 above model 1.",
    "Paired 95% CI": "The gain's range over 95% of redraws of the test people, with both models scored on each draw. "
    "It leaves out luck in training, so confirm a small gain with other seeds.",
    "Verdict": "Unclear if that range includes zero. Between equal models, about one row in twenty says otherwise.",
    "Won/lost": "The probes that this model ranks first more often than model 1 does, and less often.",
    "±": "The standard deviation over training seeds.",
}
_WITHIN_CELLS = "EER", "FNIR", "FPIR", "±"


def meanings_of(cells: Iterable[str]) -> dict[str, str]:
    used = set(cells)
    used |= {term for term in _WITHIN_CELLS if any(term in cell for cell in used)}
    used |= {term for term in ("Rank-1", "Rank-5") if any(cell.endswith(term.lower()) for cell in used)}
    return {term: meaning for term, meaning in MEANINGS.items() if term in used}

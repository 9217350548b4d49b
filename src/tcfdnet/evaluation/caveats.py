"""What a reader must know before quoting a model's figures."""

from tcfdnet.evaluation.protocols import OTHER_VIEWS, OVERALL
from tcfdnet.evaluation.scores import Evaluation
from tcfdnet.evaluation.trials import Trials
from tcfdnet.reports.tables import direction_title

SIMULATED = "These people are simulated. The figures do not measure accuracy on real people."


def model_caveats(trials: Trials) -> list[str]:
    notes, people, model, store = [], trials.people, trials.model, trials.store

    def counted(some: set[str]) -> str:
        return f"{len(some):,} of the {len(people):,} people tested"

    if seen := people & trials.seen:
        notes.append(f"The model was trained on {counted(seen)}, so these figures overstate its accuracy.")
        if model and store and model.trained_on != store.identity:
            notes[-1] += " Sets that are simulated with one seed hold the same people: simulate with another --seed."
    if model and store and not trials.simulated:
        if model.simulated:
            notes.append("The model was trained on simulated people only.")
        elif not seen and (namesakes := {person for person in people if person in model.trained_subjects}):
            notes.append(
                f"{counted(namesakes)} share an id with training people. If they are the same, figures are too high."
            )
    return notes


def data_caveats(trials: Trials, evaluation: Evaluation) -> list[str]:
    notes, people, directions = [], trials.people, evaluation.directions.values()
    if trials.split and len(people) < len(trials.split.test):
        notes.append(f"Only {len(people):,} of the split's {len(trials.split.test):,} test people were found.")
    if trials.problems:
        notes.append(f"Bad files left out: {len(trials.problems):,}. The first: {trials.problems[0]}")
    if any(len(set(scores.gallery.subject[scores.gallery_rows])) == 1 for scores in directions):
        notes.append("The gallery holds one person, whom any model ranks first.")
    if share := max(scores.searches.in_own_view.mean() for scores in directions):
        apart = any(OTHER_VIEWS in scores.conditions for scores in directions)
        notes.append(
            f"{share:.0%} of the probes can match a gallery walk from their own view, which is much easier, and "
            f"{OVERALL} counts those matches. "
            + (f"The row {OTHER_VIEWS} does not." if apart else "No one was seen from another view.")
        )
    return notes + [f"{direction_title(name)} was not scored. {why}" for name, why in evaluation.unscored.items()]

"""The card that tells a model's users what it has seen."""

from tcfdnet.preprocess.clips import rendition_for
from tcfdnet.training.run import Record
from tcfdnet.walk import Modality


def write_card(record: Record, steps: int, validation: dict[str, float]) -> str:
    config = record.recipe.model
    inputs = [f"{sensor} ({rendition_for(config, sensor)})" for sensor in Modality if config.reads(sensor)]
    clips = "as portraits" if config.portraits else f"in clips of {config.frames} frames"
    seen = (
        "**It has seen simulated people only.** Its accuracy on real people is unknown."
        if record.simulated
        else "**It has seen data that was not marked as simulated.** Its folder holds some of the training people's "
        "embeddings as a cohort: treat it as biometric data."
    )
    lines = [
        "# Model card",
        "",
        f"A {config.network or 'TCFDNet'} for LiDAR-camera gait recognition, "
        f"trained by tcfdnet {record.tcfdnet}. {seen}",
        "",
        f"- Training: {steps:,} steps on {len(record.training_subjects):,} people, seed {record.recipe.train.seed}"
        + (f", from model {record.started_from}." if record.started_from else "."),
        *([f"- Distilled from model {record.teacher}."] if record.teacher else []),
        f"- Input: {' and '.join(inputs)}, {clips}.",
        "- Embedding: {} x {}.".format(*config.embedding_shape),
        *(
            f"- Validation rank-1, {name}: {value:.1f}% among {len(record.validation_subjects)} held-out people."
            for name, value in validation.items()
        ),
    ]
    return "\n".join(lines) + "\n"

"""The card that tells a model's users what it has seen."""

from tcfdnet.training.run import Record


def write_card(record: Record, steps: int, validation: dict[str, float]) -> str:
    config = record.recipe.model
    seen = (
        "**It has seen simulated people only.** Its accuracy on real people is unknown."
        if record.simulated
        else "**It has seen data that was not marked as simulated.** Its folder lists the training people's ids, and "
        "holds some of their embeddings as a cohort: treat it as biometric data."
    )
    lines = [
        "# Model card",
        "",
        f"A TCFDNet for LiDAR-camera gait recognition, trained by tcfdnet {record.tcfdnet}. {seen}",
        "",
        f"- Training: {steps:,} steps on {len(record.training_subjects):,} people, seed {record.recipe.train.seed}"
        + (f", from model {record.started_from}." if record.started_from else "."),
        *([f"- Distilled from model {record.teacher}."] if record.teacher else []),
        f"- Input: camera silhouettes and LiDAR {config.lidar_input} images, in clips of {config.frames} frames.",
        "- Embedding: {} x {}.".format(*config.embedding_shape),
        *(
            f"- Validation rank-1, {name}: {value:.1f}% among {len(record.validation_subjects)} held-out people."
            for name, value in validation.items()
        ),
    ]
    return "\n".join(lines) + "\n"

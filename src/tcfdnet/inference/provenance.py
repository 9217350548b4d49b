"""What a model's weights have seen."""

import msgspec


class Provenance(msgspec.Struct, frozen=True):
    simulated: bool = True  # true only if they have seen no real person
    dataset: str = ""  # `Store.identity`
    subjects: list[str] = []
    steps: int = 0

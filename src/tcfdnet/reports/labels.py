"""Labels in figures. One that is too long to draw, or that the font lacks, is numbered and spelt out beside it."""

from matplotlib.font_manager import FontProperties, findfont, get_font

LONGEST = 20


class Labels:
    """Those of one figure."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._drawable = get_font(findfont(FontProperties())).get_charmap()

    def __call__(self, label: str) -> str:
        drawable = all(ord(character) in self._drawable and character.isprintable() for character in label)
        if drawable and len(label) <= LONGEST:
            return label
        number = self._numbers.setdefault(label, len(self._numbers) + 1)
        return f"[{number}] {label[: LONGEST - 8]}…" if drawable else f"[{number}]"

    @property
    def key(self) -> list[str]:
        return [f"[{number}] {label}" for label, number in self._numbers.items()]

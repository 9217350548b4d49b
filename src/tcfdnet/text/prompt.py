"""The conversations of Sec. 3.3, filled in from prompt.toml."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from tcfdnet.walk import Modality

Message = dict[str, str]
# Earlier rounds stay in the conversation so that the model avoids them; the cap bounds a request's size.
REMEMBERED_ROUNDS = 16


class Example(msgspec.Struct):
    topic: str
    raw: str
    view: str
    caption: str


class Sensor(msgspec.Struct):
    sensor: str
    image: str
    topics: list[str]
    examples: list[Example]


class Prompt(msgspec.Struct):
    formulation: str
    protocol: str
    raw_request: str
    view_request: str
    retry_request: str
    headings: dict[str, str]
    sensors: dict[Modality, Sensor]

    def for_raw(self, modality: Modality, earlier: Sequence[str], faults: Sequence[str]) -> list[Message]:
        """Ask for the next raw description. `faults` says what was wrong with each attempt so far."""
        sensor = self.sensors[modality]

        def request(topic: str) -> str:
            return self.raw_request.format(image=sensor.image, topic=topic)

        def nth_request(turn: int) -> str:
            return request(sensor.topics[turn % len(sensor.topics)])

        turns = [(request(example.topic), example.raw) for example in sensor.examples]
        # A small model may copy its earlier rounds, so a retry hides them and moves to another topic.
        if not faults:
            turns += [(nth_request(turn), raw) for turn, raw in enumerate(earlier)][-REMEMBERED_ROUNDS:]
        return self._conversation(sensor, turns, nth_request(len(earlier) + len(faults)), faults)

    def for_view(self, modality: Modality, raw: str, view: str, faults: Sequence[str]) -> list[Message]:
        """Ask for the description `raw` as seen from `view`."""
        sensor = self.sensors[modality]

        def request(raw: str, view: str) -> str:
            return self.view_request.format(raw=raw, heading=self.headings[view])

        turns = [(request(example.raw, example.view), example.caption) for example in sensor.examples]
        return self._conversation(sensor, turns, request(raw, view), faults)

    def _conversation(
        self, sensor: Sensor, turns: Iterable[tuple[str, str]], request: str, faults: Sequence[str]
    ) -> list[Message]:
        if faults:
            # The attempt's number makes each request differ, which a server that does not sample needs.
            request = self.retry_request.format(attempt=len(faults) + 1, fault=faults[-1], request=request)
        instruction = f"{self.formulation.format(sensor=sensor.sensor)}\n{self.protocol}"
        messages = [{"role": "system", "content": instruction}]
        for asked, answered in turns:
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
        return [*messages, {"role": "user", "content": request}]


def load_prompt() -> Prompt:
    return msgspec.toml.decode(Path(__file__).with_name("prompt.toml").read_bytes(), type=Prompt)

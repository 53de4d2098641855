"""Everything that is told about a network, as data and as text."""

import dataclasses
import textwrap
from dataclasses import dataclass
from typing import Any

from jax import Array

from rlcanon.core.features import Inputs
from rlcanon.networks import NETWORKS, POLICY
from rlcanon.networks.anatomy import Anatomy, dissect
from rlcanon.networks.blueprint import find, naming, taken_by
from rlcanon.networks.papers import Paper
from rlcanon.nn.network import Architecture


@dataclass(frozen=True)
class Description(Anatomy):
    name: str
    role: str
    paper: Paper | None
    outputs: int
    choices: tuple[str, ...]

    @classmethod
    def of(
        cls, network: str | type[Architecture], inputs: Inputs, outputs: int, **offered: Any
    ) -> "Description":
        name, found = find(network)
        constructor: Any = found

        def build(key: Array) -> Architecture:
            with naming(name):
                return constructor(inputs, outputs, key, **dict(taken_by(found, offered)))

        entry = NETWORKS.get(name)
        return cls(
            **vars(dissect(build, inputs, outputs)),
            name=name,
            role=entry.role if entry else POLICY,
            paper=entry.paper if entry and entry.paper.citation else None,
            outputs=outputs,
            choices=found.choices,
        )

    @classmethod
    def listed(cls, name: str, **offered: Any) -> "Description":
        """With the inputs and outputs that the catalogue gives it."""
        entry = NETWORKS[name]
        return cls.of(name, Inputs(entry.images, entry.vector), entry.outputs, **offered)

    @property
    def reads(self) -> str:
        return ", ".join(f"{name} {spell(shape)}" for name, shape in self.inputs.items())

    @property
    def totals(self) -> str:
        fixed = f" and {self.fixed:,} fixed numbers" if self.fixed else ""
        return (
            f"{self.parameters:,} parameters{fixed}; {self.multiply_adds:,} multiply-adds a sample"
        )

    def to_json(self) -> dict[str, Any]:
        paper = self.paper and self.paper._asdict()
        return {"name": self.name} | dataclasses.asdict(self) | {"paper": paper}

    def __str__(self) -> str:
        facts = {"Role": self.role, "Inputs": self.reads, "Actions": str(self.outputs)}
        if paper := self.paper:
            title = f"{paper.system} ({paper.citation}) {paper.link}"
            facts = {"Paper": title.strip(), "Domain": paper.domain, "Code": paper.code} | facts
        rows = [("LAYER", "KIND", "OUTPUT", "PARAMETERS", "MULTIPLY-ADDS")] + [
            (p.name, p.kind, spell(p.output_shape), f"{p.parameters:,}", f"{p.multiply_adds:,}")
            for p in self.layers
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        line = "  ".join(f"{{:{side}{n}}}" for side, n in zip("<<<>>", widths, strict=True))
        sections = [
            [self.name, *(f"{what + ':':<9}{fact}" for what, fact in facts.items() if fact)],
            [line.format(*row) for row in rows],
            [self.totals],
        ]
        if self.choices:
            points = (textwrap.fill(f"- {c}", 100, subsequent_indent="  ") for c in self.choices)
            sections.append(["Open points, and what is done here:", *points])
        return "\n\n".join("\n".join(lines) for lines in sections)


def spell(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "1"

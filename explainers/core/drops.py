"""What FRED's two baselines ask of a subset, and how the outcome is reported.

Drops from the two differ by one offset. So searches and theory all work with drops from the mean
over perturbed texts, and only the report shifts them.
"""

from dataclasses import dataclass

from explainers.core.arrays import Floats
from explainers.core.diagnostics import Diagnostics
from explainers.core.prose import amount, count
from explainers.core.results import Attribution, Finding, Kind, Part, Removal

NOISE = 1e-12


@dataclass(frozen=True)
class DropGoal:
    baseline_name: str
    epsilon: float
    prediction: float
    mean: float

    @property
    def baseline(self) -> float:
        return self.prediction if self.baseline_name == "original" else self.mean

    @property
    def is_meaningful(self) -> bool:
        """A share of the baseline is a target only if the baseline is positive."""
        return self.baseline > NOISE

    @property
    def needed_from_mean(self) -> float:
        return self.epsilon * self.baseline - (self.baseline - self.mean)

    def finding(
        self,
        parts: tuple[Part, ...],
        kind: Kind,
        drops: Floats,
        errors: Floats,
        subset: tuple[int, ...],
        subset_drop: float,
        *,
        is_constant: bool,
        unit: str,
        noun: str,
    ) -> Finding:
        offset = self.baseline - self.mean
        needed, drop = self.epsilon * self.baseline, subset_drop + offset
        removal = Removal(subset, drop, drop >= needed - NOISE)
        if is_constant or not self.is_meaningful or not subset or drop <= NOISE:
            removal = Removal((), 0.0, met=False)
        source = f"the mean output over perturbed {noun}s"
        if self.baseline_name == "original":
            source = f"the output for the {noun} itself"
        notes = [f"Drops are measured from {source}, {amount(self.baseline)}."]
        if is_constant:
            notes.append(
                f"There is no subset: the model gives the same output whichever {unit}s are "
                f"replaced. It is constant, or knows none of these {unit}s."
            )
        elif not self.is_meaningful:
            notes.append("There is no subset: a drop relative to the baseline needs it positive.")
        elif not removal.parts:
            notes.append(f"There is no subset: removing {unit}s does not lower the output.")
        elif not removal.met:
            notes.append(
                f"The threshold was missed: the best subset, of {count(len(subset), unit)}, "
                f"lowers the output by {amount(drop)}, and {amount(needed)} was asked for."
            )
        attribution = Attribution(
            tuple((drops + offset).tolist()), tuple(errors.tolist()), self.baseline
        )
        diagnostics = Diagnostics(baseline=self.baseline, sample_mean=self.mean, needed=needed)
        return Finding(
            parts, kind, attribution, removal=removal, notes=tuple(notes), diagnostics=diagnostics
        )

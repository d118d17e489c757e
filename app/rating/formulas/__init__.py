"""Formulas to compare with. They never give a stored rating: that is `replay`'s job.

A formula is a `Rate` in a file of its own, and a line in `FORMULAS`.
"""

from dataclasses import dataclass
from typing import Literal

from app.faults import Phrase, phrase
from app.rating.formulas import danish, fibs, nbf
from app.rating.formulas.career import Career, Rate

__all__ = ["COMPARED", "FORMULAS", "OURS", "Career", "Formula", "FormulaName", "Rate", "with_exponent"]

FormulaName = Literal["nbf", "fibs", "fibs-flat", "danish"]


@dataclass(frozen=True, slots=True)
class Formula:
    name: FormulaName
    title: Phrase
    rate: Rate
    exponent: float | None = None


def with_exponent(exponent: float) -> Formula:
    title = phrase("NBF with √ML") if exponent == 0.5 else phrase("NBF with the exponent {figure}", figure=exponent)
    return Formula("nbf", title, nbf.with_exponent(exponent), exponent)


OURS = with_exponent(0.5)
FORMULAS = {
    each.name: each
    for each in (
        OURS,
        Formula("fibs", phrase("FIBS"), fibs.rate),
        Formula("fibs-flat", phrase("FIBS without its ramp"), fibs.rate_flat),
        Formula("danish", phrase("The Danish formula"), danish.rate),
    )
}
COMPARED = (*FORMULAS.values(), *map(with_exponent, (0.0, 0.25, 0.75, 1.0)))
"""Ours comes first."""

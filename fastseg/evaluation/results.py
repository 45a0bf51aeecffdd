"""What an evaluation found, as figures, text and a page."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastseg.core.arguments import real_number
from fastseg.display.gallery import Gallery
from fastseg.display.page import Figure, save_page
from fastseg.evaluation import statistics
from fastseg.evaluation.statistics import Interval
from fastseg.files.atomic import PathLike
from fastseg.inspection.inspector import MAX_SENSITIVITY, MIN_SENSITIVITY

RATES = 0.0, 0.01, 0.05, 0.1  # of false rejects, for which a sensitivity is listed
_ROUNDING = 1e-5  # scores pass through float32


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How an inspector did on good and flawed images. `evaluate` makes one.

    Attributes
    ----------
    good_scores, bad_scores : ndarray
        The score of each good and each flawed image, in the order given.
    sensitivity : float
        The inspector's, at which these were scored.
    milliseconds : ndarray
        The time that each frame took.
    on_mask : float or None
        Of the rejected flawed images that have a mask, the share whose worst defect's box
        touches it. None if there are no such images.
    n_masked : int
        How many such images there are.

    Examples
    --------
    >>> result = Evaluation(np.array([0.4, 0.5, 0.8, 1.25]), np.array([1.0, 3.0]))
    >>> result
    <Evaluation: AUROC 0.875, false rejects 25.0% of 4, misses 50.0% of 2>
    >>> round(result.sensitivity_for(0), 3)
    0.8
    """

    good_scores: np.ndarray
    bad_scores: np.ndarray
    sensitivity: float = 1.0
    milliseconds: np.ndarray = field(default_factory=lambda: np.zeros(1))
    on_mask: float | None = None
    n_masked: int = 0
    # Which of the good and then the flawed images fail at any sensitivity.
    _failures: tuple[int, ...] = ()
    _about: tuple[str, ...] = ()
    _gallery: Gallery | None = None

    def __repr__(self) -> str:
        return (
            f"<Evaluation: AUROC {self.auroc:.3f}, "
            f"false rejects {self.false_rejects:.1%} of {len(self.good_scores)}, "
            f"misses {self.misses:.1%} of {len(self.bad_scores)}>"
        )

    @property
    def auroc(self) -> float:
        """The chance that a flawed image scores above a good one: 1 is perfect, 0.5 a guess."""
        return statistics.auroc(self.good_scores, self.bad_scores)

    @property
    def false_rejects(self) -> float:
        """The share of good images that were rejected."""
        return float(np.mean(self.good_scores > 1))

    @property
    def misses(self) -> float:
        """The share of flawed images that passed."""
        return float(np.mean(self.bad_scores <= 1))

    @property
    def auroc_interval(self) -> Interval:
        """The 95% confidence interval of `auroc`."""
        return statistics.auroc_interval(self.auroc, len(self.good_scores), len(self.bad_scores))

    @property
    def false_rejects_interval(self) -> Interval:
        """The 95% confidence interval of `false_rejects`."""
        return statistics.share_interval(self.false_rejects, len(self.good_scores))

    @property
    def misses_interval(self) -> Interval:
        """The 95% confidence interval of `misses`."""
        return statistics.share_interval(self.misses, len(self.bad_scores))

    def sensitivity_for(self, false_rejects: float) -> float:
        """The highest sensitivity that rejects no more than a share of these good images.

        Parameters
        ----------
        false_rejects : float
            From 0 to 1.

        Returns
        -------
        float
            For `dataclasses.replace(inspector, sensitivity=...)`.

        Raises
        ------
        ValueError
            If even the lowest sensitivity rejects more, as when good images can't be judged.

        Examples
        --------
        >>> round(Evaluation(np.array([0.4, 0.5]), np.array([0.9])).sensitivity_for(0.5), 3)
        2.5
        """
        rate = real_number("false_rejects", false_rejects, 0, 1)
        worst_first = np.sort(self._scores_at(1)[0])[::-1]
        allowed = math.floor(rate * len(worst_first) + 1e-9)
        score = float(worst_first[allowed:].max(initial=0)) * (1 + _ROUNDING)
        if score * MIN_SENSITIVITY > 1:
            raise ValueError(
                f"no sensitivity rejects so few: {self.rates_at(MIN_SENSITIVITY)[0]:.1%} of the "
                "good images fail even at the lowest, so read their reasons"
            )
        return min(1 / score, MAX_SENSITIVITY) if score else MAX_SENSITIVITY

    def rates_at(self, sensitivity: float) -> tuple[float, float]:
        """What another sensitivity would have made of these images.

        Parameters
        ----------
        sensitivity : float

        Returns
        -------
        false_rejects, misses : float

        Examples
        --------
        >>> Evaluation(np.array([0.4, 0.6]), np.array([0.9])).rates_at(2)
        (0.5, 0.0)
        """
        value = real_number("sensitivity", sensitivity, MIN_SENSITIVITY, MAX_SENSITIVITY)
        good, bad = self._scores_at(value)
        return float(np.mean(good > 1)), float(np.mean(bad <= 1))

    def to_dict(self, rates: tuple[float, ...] = RATES) -> dict[str, Any]:
        """The figures as plain data.

        Parameters
        ----------
        rates : tuple of float
            The shares of false rejects to list a sensitivity for, where there is one.

        Returns
        -------
        dict

        Examples
        --------
        >>> Evaluation(np.array([0.4]), np.array([0.9])).to_dict()["misses"]
        1.0
        """
        shares = "auroc", "false_rejects", "misses"
        names = *shares, *(f"{name}_interval" for name in shares), "on_mask", "n_masked"
        median, worst = np.percentile(self.milliseconds, [50, 100]).tolist()
        return {
            "n_good": len(self.good_scores),
            "n_bad": len(self.bad_scores),
            **{name: getattr(self, name) for name in (*names, "sensitivity")},
            "ms": {"median": median, "worst": worst},
            "sensitivities": self._choices(rates),
        }

    def describe(self, rates: tuple[float, ...] = RATES) -> str:
        """The figures as lines of text.

        Parameters
        ----------
        rates : tuple of float
            As for `to_dict`.

        Returns
        -------
        str

        Examples
        --------
        >>> Evaluation(np.array([0.4]), np.array([0.9])).describe().split()[:2]
        ['AUROC', '1.000']
        """
        lines = [f"{name:<20}{value:>9}   {note}" for name, value, note in self._figures()]
        table = ["".join(f"{cell:>15}" for cell in row) for row in self._table(rates)]
        return "\n".join([*lines, "", *table])

    def save_html(self, path: PathLike, rates: tuple[float, ...] = RATES) -> None:
        """Write one self-contained page: the figures, the scores, and each mistake and reject.

        Parameters
        ----------
        path : str or path
        rates : tuple of float
            As for `to_dict`.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Evaluation(np.array([0.4]), np.array([0.9])).save_html(f"{folder}/page.html")
        """
        scores = {"Good": self.good_scores, "Flawed": self.bad_scores}
        figures, table = self._figures(), self._table(rates)
        save_page(path, "Evaluation", self._about, figures, scores, self._gallery, table)

    def _scores_at(self, sensitivity: float) -> list[np.ndarray]:
        scores = np.append(self.good_scores, self.bad_scores) * (sensitivity / self.sensitivity)
        scores[list(self._failures)] = np.inf
        return np.split(scores, [len(self.good_scores)])

    def _choices(self, rates: tuple[float, ...]) -> list[dict[str, float]]:
        """Each sensitivity is cut to three digits, so that it holds as it is printed."""
        choices = []
        for rate in [real_number("rates", rate, 0, 1) for rate in rates]:
            with contextlib.suppress(ValueError):
                exact = self.sensitivity_for(rate)
                unit = 10 ** (2 - math.floor(math.log10(exact)))
                sensitivity = math.floor(exact * unit) / unit
                values = rate, sensitivity, *self.rates_at(sensitivity)
                names = "allowed", "sensitivity", "false_rejects", "misses"
                choices.append(dict(zip(names, values, strict=True)))
        return choices

    def _table(self, rates: tuple[float, ...]) -> list[list[str]]:
        rows, choices = [], {choice["allowed"]: choice for choice in self._choices(rates)}
        for rate in rates:
            cells = ["none", "", ""]
            if choice := choices.get(rate):
                shares = (f"{choice[name]:.1%}" for name in ("false_rejects", "misses"))
                cells = [f"{choice['sensitivity']:g}", *shares]
            rows.append([f"{100 * rate:g}%", *cells])
        return [["Rejects allowed", "Sensitivity", "False rejects", "Misses"], *rows]

    def _figures(self) -> list[Figure]:
        def share(name: str, value: float, count: int) -> Figure:
            low, high = statistics.share_interval(value, count)
            note = f"{round(value * count)} of {count}; 95% interval {low:.1%} to {high:.1%}"
            return Figure(name, f"{value:.1%}", note)

        interval = "95% interval {:.3f} to {:.3f}".format(*self.auroc_interval)
        figures = [
            Figure("AUROC", f"{self.auroc:.3f}", interval),
            share("False rejects", self.false_rejects, len(self.good_scores)),
            share("Misses", self.misses, len(self.bad_scores)),
        ]
        if self.on_mask is not None:
            figures.append(share("Defect on mask", self.on_mask, self.n_masked))
        return [*figures, time_figure(self.milliseconds)]


def time_figure(milliseconds: np.ndarray) -> Figure:
    median, worst = np.percentile(milliseconds, [50, 100])
    return Figure("Time for a frame", f"{median:.2f} ms", f"median; at worst {worst:.2f} ms")

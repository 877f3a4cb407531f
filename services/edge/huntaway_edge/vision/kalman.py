"""Where an object is going: a Kalman filter of constant velocity. Uncertainties are in the object's sizes."""

from dataclasses import dataclass

from huntaway_edge.vision.boxes import Box

# The spread of a new object's speed, in sizes a second.
_FIRST_SPEED = 6.0
# A box changes its size slowly, so each new one counts for this much.
_SIZE_TRUST = 0.4


@dataclass(frozen=True)
class Noise:
    """How unsteady a finder's boxes are."""

    place: float  # how far a box's centre strays from its object's
    speed: float  # how much its speed changes in a second
    size: float  # how much the logarithm of a side changes from one box to the next


class Kalman:
    def __init__(self, box: Box, seconds: float, noise: Noise) -> None:
        self.centre, self.velocity = complex(*box.centre), 0j  # across and down, as one number
        self.width, self.height = float(box.width), float(box.height)
        self._seconds, self._noise, self._drift = seconds, noise.place**2, noise.speed**2
        self._variances = self._noise, 0.0, _FIRST_SPEED**2  # of the place, of both, and of the speed

    def box(self, seconds: float) -> Box:
        centre, half = self._centre(seconds), complex(self.width, self.height) / 2
        return Box.between(
            (centre - half).real, (centre - half).imag, (centre + half).real, (centre + half).imag
        )

    def variance(self, seconds: float) -> float:
        """Of the distance from `box` to where the object will be seen."""
        return self._ahead(seconds)[0] + self._noise

    def correct(self, box: Box, seconds: float) -> None:
        (place, both, speed), total = self._ahead(seconds), self.variance(seconds)
        miss = complex(*box.centre) - self._centre(seconds)
        self.centre = self._centre(seconds) + miss * place / total
        self.velocity += miss * both / total
        self._variances = place - place**2 / total, both - place * both / total, speed - both**2 / total
        self.width += _SIZE_TRUST * (box.width - self.width)
        self.height += _SIZE_TRUST * (box.height - self.height)
        self._seconds = seconds

    def _centre(self, seconds: float) -> complex:
        return self.centre + self.velocity * (seconds - self._seconds)

    def _ahead(self, seconds: float) -> tuple[float, float, float]:
        (place, both, speed), ahead, drift = self._variances, seconds - self._seconds, self._drift
        return (
            place + 2 * ahead * both + ahead**2 * speed + drift * ahead**3 / 3,
            both + ahead * speed + drift * ahead**2 / 2,
            speed + drift * ahead,
        )

"""Video of high dynamic range or wide gamut, as phones record it, in the colours of ordinary video.

The curves are those of ITU-R BT.2100, and white is where BT.2408 puts it.
"""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc
from cv2.typing import MatLike
from numpy.typing import NDArray

_GAMMA = 2.4
_WHITE_NITS, _HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 203, 1000, 1.2
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
# Light above this share of white is squeezed into what is left below it.
_KNEE = 0.8
_STEPS_TO_WHITE = 4096


def ordinary(pixels: MatLike, picture: av.VideoFrame) -> MatLike:
    """`pixels` is the picture as 8-bit RGB, with the curve and the primaries that it was recorded in."""
    wide, curve = picture.color_primaries == ColorPrimaries.BT2020, picture.color_trc
    signal = np.linspace(0, 1, 256)
    if curve == ColorTrc.ARIB_STD_B67:
        light = cv2.LUT(pixels, _hlg(signal).astype(np.float32))
        gain = cv2.pow(cv2.transform(light, _LUMINANCE), _HLG_SYSTEM_GAMMA - 1)
        light = cv2.multiply(light, cv2.merge([gain] * 3), scale=_HLG_PEAK_NITS / _WHITE_NITS)
    elif curve == ColorTrc.SMPTE2084:
        light = cv2.LUT(pixels, (_pq(signal) / _WHITE_NITS).astype(np.float32))
    elif wide:
        light = cv2.LUT(pixels, (signal**_GAMMA).astype(np.float32))
    else:
        return pixels
    light = cv2.transform(light, (_TO_BT709 if wide else np.eye(3)) * _STEPS_TO_WHITE)
    levels = np.arange(2 * _STEPS_TO_WHITE) / _STEPS_TO_WHITE
    squeezed = np.where(levels < _KNEE, levels, _KNEE + (1 - _KNEE) * np.tanh((levels - _KNEE) / (1 - _KNEE)))
    shown = np.rint(255 * squeezed ** (1 / _GAMMA)).astype(np.uint8)
    return shown[light.clip(0, len(levels) - 1).astype(np.uint16)]


def _hlg(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scene's light, from 0 to 1."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def _pq(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """The display's light, in nits."""
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)

"""The four SVR kernels, computed from squared distances alone."""

from __future__ import annotations

from typing import Literal

import numpy as np

from wifiloc.positioning.dataset.levels import Floats

Kernel = Literal["rbf", "linear", "polynomial", "sigmoid"]

POLYNOMIAL_OFFSET = 1.0  # keeps the terms of lower degree


def kernel_values(kernel: Kernel, squares: Floats, spreads: Floats, gamma: float, degree: int) -> Floats:
    """The kernel between scans and training rows, on levels that are centred and scaled to a mean square of 1.

    `squares` has a scan's squared distances to all the training rows on its last axis. `spreads` is each training
    row's mean squared distance to the others.
    """
    scale = max(float(spreads.mean()) / 2, 1.0)  # the rows' total variance, in dB²
    if kernel == "rbf":
        exponents = squares * (-gamma / scale)
        return np.exp(exponents, out=exponents)
    centred = squares - squares.mean(axis=-1, keepdims=True) - (spreads - spreads.mean())
    products: Floats = centred / (-2 * scale)
    if kernel == "linear":
        return products
    return (gamma * products + POLYNOMIAL_OFFSET) ** degree if kernel == "polynomial" else np.tanh(gamma * products)

"""Tomography by filtered back-projection, from the shadows of a phantom. Writes tomography.png."""

import numpy as np

import clary
from clary import get_global_id

# Ellipses in the unit disc: density, centre (y, x), half axes, and a turn in radians.
PHANTOM = [
    (1.0, (0.0, 0.0), (0.9, 0.7), 0.0),
    (-0.7, (0.0, 0.0), (0.84, 0.65), 0.0),
    (-0.2, (0.0, 0.25), (0.35, 0.12), 0.3),
    (-0.2, (0.0, -0.25), (0.4, 0.15), -0.3),
    (0.3, (-0.5, 0.0), (0.15, 0.2), 0.0),
    (0.5, (0.6, 0.1), (0.04, 0.04), 0.0),
]


@clary.kernel
def back_project(image, sinogram, cosines, sines):
    """Each pixel adds up the rays through it. A row of the sinogram is the shadow at one angle."""
    row, column = get_global_id(0), get_global_id(1)
    y, x = row - (image.shape[0] - 1) / 2, column - (image.shape[1] - 1) / 2
    middle = (sinogram.shape[1] - 1) / 2
    total = 0.0
    for angle in range(len(sinogram)):
        total += sinogram.sample(angle, middle + x * cosines[angle] + y * sines[angle])
    image[row, column] = total * np.pi / len(sinogram)


def shadows(angles, side):
    """The phantom's density along each ray, summed exactly, in units of pixels."""
    offsets, angles = (np.arange(side) - (side - 1) / 2) / (side / 2), angles[:, None]
    total = np.zeros((len(angles), side))
    for density, (y, x), (down, across), turn in PHANTOM:
        width = np.hypot(across * np.cos(angles - turn), down * np.sin(angles - turn))
        miss = offsets - x * np.cos(angles) - y * np.sin(angles)
        total += density * down * across * np.sqrt(np.maximum(width**2 - miss**2, 0)) / width**2
    return total * side


def sharpened(sinogram):
    """The ramp filter, which undoes the blur of back-projection."""
    side = sinogram.shape[1]
    lags = np.fft.fftfreq(2 * side, 1 / (2 * side)).round()
    ramp = np.where(lags == 0, 0.25, -(lags % 2) / (np.pi * np.maximum(abs(lags), 1)) ** 2)
    return np.fft.irfft(np.fft.rfft(sinogram, 2 * side) * np.fft.rfft(ramp))[:, :side].astype(np.float32)


def arguments(side, count, images=None):
    angles = np.linspace(0, np.pi, count, endpoint=False)
    sinogram = clary.Texture(sharpened(shadows(angles, side)), border="zero", images=images)
    turns = (clary.asarray(turn(angles), np.float32) for turn in (np.cos, np.sin))
    return clary.empty((side, side), np.float32), sinogram, *turns


def reconstruct(side, count, images=None):
    image, *rest = arguments(side, count, images)
    back_project[image.shape](image, *rest)
    return image.numpy()


if __name__ == "__main__":
    picture = reconstruct(384, 600)
    clary.Canvas().imshow(picture.clip(0, 1)).save("tomography.png")
    print(f"The density in the middle is {picture[192, 192]:.2f}, of 0.30: wrote tomography.png")

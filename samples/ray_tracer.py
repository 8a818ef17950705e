"""Spheres with shadows and reflections, by tracing rays. Writes ray_tracer.png."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import clary
from clary import get_global_id

BOUNCES = 4
AMBIENT = 0.15


def vector(x, y, z):
    return np.array([x, y, z], np.float32)


def unit(v):
    return v / np.linalg.norm(v)


class Ray(NamedTuple):
    origin: np.ndarray
    direction: np.ndarray


@dataclass(frozen=True)
class Sphere:
    centre: np.ndarray
    radius: float
    colour: np.ndarray
    mirror: float  # The share of the light that it reflects.

    def distance(self, ray):
        """How far the ray goes before it enters the sphere, or infinity."""
        offset = self.centre - ray.origin
        middle = offset @ ray.direction
        miss = offset - middle * ray.direction
        inside = self.radius**2 - miss @ miss
        return middle - np.sqrt(inside) if inside > 0 and middle > 0 else np.inf


def trace(ray, spheres, sun):
    colour, share = vector(0, 0, 0), 1.0
    for _ in range(BOUNCES):
        distances = np.array([sphere.distance(ray) for sphere in spheres])
        if distances.min() == np.inf:
            return colour + share * (vector(0.8, 0.9, 1) - vector(0.7, 0.5, 0.1) * abs(ray.direction[1]))
        sphere = spheres[distances.argmin()]
        point = ray.origin + distances.min() * ray.direction
        normal = unit(point - sphere.centre)
        is_lit = all(other.distance(Ray(point, sun)) == np.inf for other in spheres)
        light = AMBIENT + (1 - AMBIENT) * is_lit * max(normal @ sun, 0)
        colour += share * (1 - sphere.mirror) * light * sphere.colour
        share *= sphere.mirror
        ray = Ray(point, ray.direction - 2 * (ray.direction @ normal) * normal)
    return colour


@clary.kernel
def render(image, spheres, sun):
    """The camera is at the origin and looks along z, with y upwards. Each pixel averages four rays."""
    row, column = get_global_id(0), get_global_id(1)
    height, width, _ = image.shape
    total = vector(0, 0, 0)
    for down, right in np.ndindex(2, 2):
        x, y = column + 0.25 + right / 2 - width / 2, height / 2 - (row + 0.25 + down / 2)
        total += trace(Ray(vector(0, 0, 0), unit(vector(x, y, width))), spheres, unit(sun))
    image[row, column] = np.sqrt(total / 4)  # Roughly a screen's gamma.


SUN = vector(-2, 3, -1.5)
SCENE = (
    Sphere(vector(0, -201, 6), 200.0, vector(0.6, 0.6, 0.5), 0.1),
    Sphere(vector(0, 0, 7), 1.0, vector(0.9, 0.9, 0.9), 0.8),
    Sphere(vector(-1.8, -0.3, 6), 0.7, vector(0.9, 0.1, 0.05), 0.1),
    Sphere(vector(1.4, -0.5, 5.2), 0.5, vector(0.05, 0.3, 0.9), 0.2),
)


def picture(height, width, spheres=SCENE, sun=SUN):
    image = np.empty((height, width, 3), np.float32)
    render[height, width](image, spheres, sun)
    return image


if __name__ == "__main__":
    clary.Canvas().imshow(picture(400, 640)).save("ray_tracer.png")
    print("Wrote ray_tracer.png")

"""A Gaussian blur of a colour image, in two passes of one kernel. Writes blur.png."""

import numpy as np

import clary
from clary import get_global_id

WEIGHTS = (1, 6, 15, 20, 15, 6, 1)  # Captured, so they are compiled in.


@clary.kernel
def blur_along(result, image, down, across):
    row, column, channel = get_global_id(0), get_global_id(1), get_global_id(2)
    total = 0
    for distance, weight in enumerate(WEIGHTS, start=-(len(WEIGHTS) // 2)):
        # Past an edge, the edge's pixel repeats.
        y = min(max(row + distance * down, 0), image.shape[0] - 1)
        x = min(max(column + distance * across, 0), image.shape[1] - 1)
        total += weight * image[y, x, channel]
    result[row, column, channel] = round(total / sum(WEIGHTS))


def blur(image):
    """The image is bytes of shape (rows, columns, channels)."""
    result, between = clary.asarray(image), clary.asarray(image)
    blur_along[image.shape](between, result, down=0, across=1)
    blur_along[image.shape](result, between, down=1, across=0)
    return result.numpy()


def random_tiles(rows, columns, side, seed=0):
    colours = np.random.default_rng(seed).integers(0, 256, (rows, columns, 3), np.uint8)
    return colours.repeat(side, axis=0).repeat(side, axis=1)


if __name__ == "__main__":
    image = random_tiles(8, 6, side=12)
    clary.Canvas(title="Before and after").imshow(np.hstack([image, blur(image)])).save("blur.png")
    print("Wrote blur.png")

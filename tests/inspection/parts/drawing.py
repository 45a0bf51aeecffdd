import numpy as np

ROW = [(60, 60 + 70 * k, 20) for k in range(6)]


def discs(*circles, shape=(300, 500)):
    """Each circle is (row, column, radius), with an optional colour."""
    image = np.full((*shape, 3), 40, np.uint8)
    for row, column, radius, *colour in circles:
        top, left = (max(int(k - radius), 0) for k in (row, column))
        patch = image[top : int(row + radius) + 1, left : int(column + radius) + 1]
        y, x = np.indices(patch.shape[:2])
        patch[np.hypot(y + top - row, x + left - column) < radius] = colour or 200
    return image

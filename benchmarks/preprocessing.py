"""Depth projection and mask alignment against OpenGait's rates, scaled to this machine by two yardsticks.

OMP_NUM_THREADS=1 python benchmarks/preprocessing.py
"""

import cv2
import numpy as np

from tcfdnet.bench.timing import seconds_taken, spread
from tcfdnet.preprocess import align_silhouette, depth_image
from tcfdnet.simulate import Population
from tcfdnet.simulate.scene import stroll, turned
from tcfdnet.simulate.sensors import Camera, Lidar

# OpenGait at commit 0efafd4 on one thread of an AMD EPYC, and the yardsticks' seconds in the same run.
DEPTH_FPS, ALIGN_FPS, LOOP_S, PRODUCTS_S = 11.0, 4040, 0.268, 0.237


def loop():
    total = 0
    for number in range(10**7):
        total += number


def each(work, items):
    for item in items:
        work(item)


def main():
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    walk = stroll(Population(0).person(0), set(), np.arange(40) / 30, rng)
    scene = walk.placed(90, (5.5, 0)), walk.faces
    clouds = [turned(rng.permutation(cloud)[:800], np.pi) for cloud in Lidar(step_up=0.2).see(*scene, rng)]
    masks = np.zeros((40, 256, 256), np.uint8)
    seen = Camera(pixels_per_metre=110).see(*scene, rng)
    masks[:, 10 : 10 + seen.shape[1], 50 : 50 + seen.shape[2]] = seen
    matrix = rng.standard_normal((1024, 1024), np.float32)
    depth_image(clouds[0])

    depth, align = [], []
    for _ in range(5):
        by_loop, by_products = LOOP_S / seconds_taken(loop), PRODUCTS_S / seconds_taken(each, matrix.dot, [matrix] * 10)
        depth.append(400 / seconds_taken(each, depth_image, clouds * 10) / (DEPTH_FPS * by_loop))
        rate = 2000 / seconds_taken(each, align_silhouette, list(masks) * 50)
        align.append(rate / (ALIGN_FPS * (by_loop * by_products) ** 0.5))
    print(f"points to depth image / OpenGait: {spread(depth)}\nmask alignment / OpenGait: {spread(align)}")


if __name__ == "__main__":
    main()

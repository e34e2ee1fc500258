import numpy as np

from tests.ops.harness import Record, Sample, floats, ints


def picture(*shape, seed=3, dtype=np.float32):
    return floats(*shape, low=0, high=1, seed=seed, dtype=dtype)


def pixels(*shape, dtype=np.uint8):
    return ints(*shape, low=0, high=np.iinfo(dtype).max, dtype=dtype)


def record(name, samples, errors=(), **options):
    Record(f"image.{name}", samples, list(errors), **{"may_be_unknown": "sizes"} | options)


IMAGE, BATCH, BYTES = picture(5, 7, 3), picture(2, 4, 6, 3), pixels(4, 5, 3)
IN_FLOAT32 = {"gradient_matches_finite_differences": "it computes in float32"}
BEYOND_TENSORFLOW = {"gradient_matches_tensorflow": "TensorFlow has no gradient for it"}

record(
    "resize",
    [
        Sample(BATCH, [7, 3]),
        Sample(BYTES, (1, 9)),
        Sample(IMAGE, [3, 12], "bicubic"),
        Sample(IMAGE, [4, 4], preserve_aspect_ratio=True),
        Sample(IMAGE, [2, 3], antialias=True),
        Sample(IMAGE, [8, 3], "bicubic", antialias=True),
        *(Sample(IMAGE, [3, 9], m) for m in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")),
    ],
    [
        Sample(IMAGE, [0, 2]),
        Sample(IMAGE, [2]),
        Sample(IMAGE, [2, 2], "x"),
        Sample(floats(3, 3), [2, 2]),
    ],
    differs=IN_FLOAT32,
    tolerance=2,
)
Record(
    "image.resize, nearest",
    [Sample(IMAGE, [11, 3]), Sample(BYTES, np.array([2, 7], np.int32))],
    function=lambda tf, x, size: tf.image.resize(x, size, tf.image.ResizeMethod.NEAREST_NEIGHBOR),
    may_be_unknown="sizes",
)
Record(
    "image.resize, area",
    [Sample(IMAGE, [3, 9]), Sample(BYTES, [2, 2])],
    function=lambda tf, x, size: tf.image.resize(x, size, "area"),
    gradient_order=0,
    may_be_unknown="sizes",
)
record(
    "resize_with_pad",
    [Sample(IMAGE, 6, 4), Sample(BATCH, 3, 9)],
    [Sample(IMAGE, 0, 4)],
    differs=IN_FLOAT32,
)
record("resize_with_crop_or_pad", [Sample(IMAGE, 8, 4), Sample(BATCH, 1, 9)], [Sample(IMAGE, 0, 4)])
record("central_crop", [Sample(IMAGE, 0.5), Sample(BATCH, 1.0)], [Sample(IMAGE, 0.0)])
record(
    "crop_to_bounding_box",
    [Sample(IMAGE, 1, 2, 3, 4), Sample(BATCH, np.array(1, np.int32), 0, 2, 6)],
    [
        Sample(IMAGE, 3, 0, 3, 1),
        Sample(IMAGE, -1, 0, 1, 1),
        Sample(IMAGE, np.array(4, np.int32), 0, 3, 1),
    ],
)
record(
    "pad_to_bounding_box",
    [Sample(IMAGE, 1, 2, 7, 9), Sample(BATCH, 0, 0, 5, 6)],
    [Sample(IMAGE, 1, 0, 5, 7)],
)
for name in ("flip_left_right", "flip_up_down", "transpose"):
    record(name, [Sample(BYTES), Sample(BATCH)], [Sample(floats(3, 3))])
record("rot90", [Sample(IMAGE), Sample(BATCH, 2), Sample(BYTES, -1), Sample(BYTES, 4)])
Record(
    "image.rot90, by a tensor",
    [Sample(IMAGE, np.array(k, np.int32)) for k in (1, 2, 3)],
    function=lambda tf, x, k: tf.image.rot90(x, k),
    may_be_unknown="sizes",
    compiled=False,
)

record(
    "convert_image_dtype",
    [
        Sample(BYTES, "float32"),
        Sample(BYTES, "int16"),
        Sample(pixels(3, dtype=np.int32), "uint8"),
        Sample(picture(9), "uint8"),
        Sample(floats(9), "int16", True),
    ],
    [Sample(BYTES, "bool")],
    may_be_unknown="rank",
)
record("rgb_to_hsv", [Sample(IMAGE)], tolerance=4)
record("hsv_to_rgb", [Sample(IMAGE)], differs=BEYOND_TENSORFLOW)
for name in ("rgb_to_yiq", "yiq_to_rgb", "rgb_to_yuv", "yuv_to_rgb"):
    record(name, [Sample(IMAGE)])
record("rgb_to_grayscale", [Sample(IMAGE), Sample(BYTES)])
record("grayscale_to_rgb", [Sample(picture(2, 3, 1))], [Sample(IMAGE)])
record("adjust_brightness", [Sample(IMAGE, 0.3), Sample(BYTES, -0.2)])
record("adjust_gamma", [Sample(IMAGE, 0.5, 2), Sample(BYTES, 2)], [Sample(IMAGE, -1)])
record("adjust_contrast", [Sample(BATCH, 0.3), Sample(BYTES, 2)], differs=BEYOND_TENSORFLOW)
record(
    "adjust_hue",
    [Sample(IMAGE, 0.3), Sample(floats(2, 2, 3), -0.6)],
    [Sample(IMAGE, 2)],
    differs=BEYOND_TENSORFLOW,
)
record("adjust_saturation", [Sample(IMAGE, 0.3), Sample(BATCH, 3)], differs=BEYOND_TENSORFLOW)
record("per_image_standardization", [Sample(BATCH), Sample(BYTES)], differs=IN_FLOAT32)

SEED = [4, 9]
for name in ("flip_left_right", "flip_up_down"):
    record(f"stateless_random_{name}", [Sample(IMAGE, SEED), Sample(pixels(6, 2, 2, 1), SEED)])
record("stateless_random_crop", [Sample(IMAGE, [2, 3, 3], SEED)], [Sample(IMAGE, [6, 3, 3], SEED)])
for name, good, bad in [
    ("brightness", [0.4], [-1]),
    ("hue", [0.4], [0.6]),
    ("contrast", [0.5, 2], [2, 1]),
    ("saturation", [0.5, 2], [-1, 1]),
]:
    samples, errors = [Sample(IMAGE, *good, SEED)], [Sample(IMAGE, *bad, SEED)]
    record(f"stateless_random_{name}", samples, errors, gradient_order=0)
OBJECTS = np.array([[[0.1, 0.2, 0.6, 0.9]]], np.float32)
record(
    "stateless_sample_distorted_bounding_box",
    [
        *(Sample([40, 70, 3], OBJECTS, [1, seed], 0.7) for seed in range(3)),
        Sample(
            [9, 9, 1],
            floats(1, 0, 4),
            SEED,
            area_range=[0.2, 0.5],
            use_image_if_no_bounding_boxes=True,
        ),
    ],
    [Sample([9, 9, 1], floats(1, 0, 4), SEED), Sample([9, 9, 1], OBJECTS * 2, SEED)],
    gradient_order=0,
    compiled=False,
)
record(
    "draw_bounding_boxes",
    [
        Sample(
            IMAGE[None],
            np.array([[[0.3, 0.2, 0.8, 0.9], [-0.5, 0.5, 0.5, 2]]], np.float32),
            picture(2, 4),
        )
    ],
    gradient_order=0,
    compiled=False,
)

record("total_variation", [Sample(IMAGE), Sample(BATCH)], [Sample(floats(3, 3))])
record("image_gradients", [Sample(BATCH)], [Sample(IMAGE)])
record("sobel_edges", [Sample(BATCH)])
OTHER = picture(2, 4, 6, 3, seed=4)
record(
    "psnr",
    [Sample(BATCH, OTHER, 1.0), Sample(BYTES, BYTES[::-1], 255)],
    [Sample(IMAGE, BATCH, 1)],
    differs=IN_FLOAT32,
)
record(
    "ssim",
    [Sample(BATCH, OTHER, 1.0, 3), Sample(BYTES, BYTES[::-1], 255, 2, return_index_map=True)],
    [Sample(BATCH, OTHER, 1.0)],
    differs=IN_FLOAT32,
    tolerance=8,
)
LARGE = picture(7, 6, 1)
record(
    "ssim_multiscale",
    [Sample(LARGE, LARGE + picture(7, 6, 1, seed=4) / 4, 1.0, (0.4, 0.6), 2)],
    differs=IN_FLOAT32,
    tolerance=8,
)

CROPS = np.array([[0.1, 0.15, 0.8, 0.7], [0.9, -0.3, 0.2, 1.1]], np.float32)
record(
    "crop_and_resize",
    [
        Sample(BATCH, CROPS, [1, 0], [3, 4], extrapolation_value=2),
        Sample(BATCH, CROPS, [0, 0], [1, 2]),
    ],
    [Sample(BATCH, CROPS, [0, 2], [2, 2]), Sample(BATCH, CROPS, [0, 1], [0, 2])],
    differs=IN_FLOAT32,
    may_be_unknown="rank",
)
TURNS = [[0.9, -0.4, 1.3, 0.4, 0.9, -5.2, 0.01, 0.02], [2.3, 0, -9.1, 0.1, 1.7, 0.4, 0, 0]]
Record(
    "ImageProjectiveTransformV3",
    [
        Sample(BATCH, interpolation=interpolation, fill_mode=fill_mode)
        for interpolation in ("NEAREST", "BILINEAR")
        for fill_mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    ],
    function=lambda tf, x, **attrs: tf.raw_ops.ImageProjectiveTransformV3(
        images=x, transforms=TURNS, output_shape=[7, 9], fill_value=0.5, **attrs
    ),
    differs={"gradient_matches_finite_differences": "the gradient is TensorFlow's approximation"},
    compiled=False,
    tolerance=4,
)

CORNERS = picture(12, 2) * 0.6
BOXES, SCORES = np.hstack([CORNERS, CORNERS + 0.5]), picture(12)
SELECTING = {"gradient_order": 0, "compiled": False}
record(
    "non_max_suppression",
    [
        Sample(BOXES, SCORES, 9, 0.3),
        Sample(BOXES[:, [2, 1, 0, 3]], SCORES, 3, 0.5, 0.4),
        Sample(BOXES[:0], SCORES[:0], 2),
    ],
    [Sample(BOXES, SCORES[1:], 2), Sample(BOXES, SCORES, 2, 1.5)],
    **SELECTING,
)
record(
    "non_max_suppression_with_scores",
    [Sample(BOXES, SCORES, 9, 0.5, 0.1, sigma) for sigma in (0.0, 0.3)],
    **SELECTING,
)
record(
    "non_max_suppression_padded",
    [
        Sample(BOXES, SCORES, 9, 0.3),
        Sample(BOXES.reshape(2, 6, 4), SCORES.reshape(2, 6), 5, 0.3, 0.2, True),
    ],
    may_be_unknown="nothing",
    **SELECTING,
)
record("non_max_suppression_overlaps", [Sample(picture(12, 12), SCORES, 5, 0.6)], **SELECTING)
record(
    "combined_non_max_suppression",
    [
        Sample(BOXES.reshape(2, 6, 1, 4), picture(2, 6, 3), 2, 8, 0.3, 0.3, pad)
        for pad in (False, True)
    ],
    **SELECTING,
)

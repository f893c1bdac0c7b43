# SSDD at about its images' own size, an eighth of the pixels that 800 px gives, with the anchors halved.
_BASE_: ../retinanet_r50_ssdd.yaml
MODEL:
  ANCHOR_GENERATOR:
    SIZES: [[16, 20.2, 25.4], [32, 40.3, 50.8], [64, 80.6, 101.6], [128, 161.3, 203.2], [256, 322.5, 406.4]]
INPUT:
  MIN_SIZE_TRAIN: [288]
  MAX_SIZE_TRAIN: 448
  MIN_SIZE_TEST: 288
  MAX_SIZE_TEST: 448
OUTPUT_DIR: output/retinanet_r50_ssdd_own_size

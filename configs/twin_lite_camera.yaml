# The first stage of the shipped camera detector: the small twin in colour, from ImageNet weights.
_BASE_: twin_lite_ssdd.yaml
MODEL:
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
  BACKBONE:
    FREEZE_AT: 2
  RESNETS:
    OUT_FEATURES: [res3, res4]
  FPN:
    IN_FEATURES: [res3, res4]
    CONTEXT_CHANNELS: 96
  ANCHOR_GENERATOR:
    SIZES: [[24], [64], [160]]
    ASPECT_RATIOS: [[0.5]]
  RETINANET:
    IN_FEATURES: [p3, p4, p5]
    TOWER_INIT: kaiming
    NMS_THRESH_TEST: 0.5
  TWIN:
    BOX_WEIGHT: 2.0
    VOTE_OVERLAP: 0.7
INPUT:
  SENSOR: camera
  FORMAT: RGB
  MIN_SIZE_TEST: 640 # for the scores in training's log, which come from one look
  MAX_SIZE_TEST: 640
  SAR:
    CALIBRATE_PICTURES: False
    LABEL_OFFSET: [0.0, 0.0]
DATASETS:
  TRAIN: [seaships_river, seaships_coast, ship_photos, livecams_fit, split_harbour, sooke, everyday]
  SHARES: [0.14, 0.17, 0.26, 0.18, 0.12, 0.07, 0.06]
  TEST: [seaships_val, livecams_val]
DATALOADER:
  CACHE_GB: 9.0
SOLVER:
  OPTIMIZER: Muon
  BASE_LR: 0.0008
  IMS_PER_BATCH: 5
  MAX_ITER: 15500
  CHECKPOINT_PERIOD: 500
TEST:
  THRESHOLD: 0.4 # between what suits the two validation sets
  EVAL_PERIOD: 2000
  INT8_EXAMPLES: 96
OUTPUT_DIR: output/twin_lite_camera

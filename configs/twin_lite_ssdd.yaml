# The shipped detector: a small twin with both losses, which trains on two cores.
VERSION: 2
MODEL:
  META_ARCHITECTURE: TwinRetinaNet
  WEIGHTS: timm/resnet18.tv_in1k
  PIXEL_MEAN: [114.5]
  PIXEL_STD: [57.6]
  BACKBONE:
    NAME: build_lite_resnet_fpn_backbone
    FREEZE_AT: 1
  RESNETS:
    DEPTH: 18
    RES2_OUT_CHANNELS: 64
    STRIDE_IN_1X1: False
    NORM: BN
    OUT_FEATURES: [res2, res3, res4]
  FPN:
    IN_FEATURES: [res2, res3, res4]
    OUT_CHANNELS: 48
    NORM: BN
  ANCHOR_GENERATOR:
    SIZES: [[16], [32], [64], [128]]
    ASPECT_RATIOS: [[1.0]]
    OFFSET: 0.5
  RETINANET:
    IN_FEATURES: [p2, p3, p4, p5]
    NUM_CONVS: 2
    BBOX_REG_LOSS_TYPE: giou
    SCORE_THRESH_TEST: 0.02
    TOPK_CANDIDATES_TEST: 5000
  TWIN:
    ASSIGNMENT: aligned
    BOX_WEIGHT: 2.0
    RRC:
      WEIGHT: 0.02
    CML:
      DISTANCE: l2
INPUT:
  FORMAT: L
  MIN_SIZE_TEST: 0
  SAR:
    CALIBRATE_PICTURES: True
    CROP_SIZE: 256
    MOSAIC: 0.8
    PREFER_CLUTTER: 0.55
    SCALE_JITTER: 0.33
    DIHEDRAL: True
    GAIN: 0.5
    SPECKLE: 0.15
    BLUR: 0.1
    SIDE_LOBES: 0.08
    LABEL_OFFSET: [0.4, 0.7]
DATASETS:
  TRAIN: [ssdd_fit]
  TEST: [ssdd_val]
SOLVER:
  OPTIMIZER: AdamW
  IMS_PER_BATCH: 4
  BASE_LR: 0.001
  WEIGHT_DECAY: 0.05
  LR_SCHEDULER_NAME: WarmupCosineLR
  WARMUP_ITERS: 200
  MAX_ITER: 20000
  AVERAGE_DECAY: 0.999
  CHECKPOINT_PERIOD: 1000
  AMP:
    ENABLED: True
TEST:
  THRESHOLD: 0.4 # chosen on ssdd_val
  EVAL_PERIOD: 4000
SEED: 1
OUTPUT_DIR: output/twin_lite_ssdd
